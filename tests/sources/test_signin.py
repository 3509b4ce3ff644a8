"""Against fakes of Google's and Microsoft's sign-in. No real provider is reached."""

import asyncio
import sys
import threading
from datetime import timedelta

import pytest

from tests.support.hosted.authority import IDS, SECRET, FakeAuthority
from wakeful.core.errors import ErrorClass, Failure, SignInLapsed
from wakeful.sources.signin import browser, tokens
from wakeful.sources.signin.authorities import CALENDAR_SCOPES
from wakeful.system import http
from wakeful.system.threads import aside


@pytest.fixture(params=["google", "microsoft"])
def fake(request, site, clock):
    fake = FakeAuthority(request.param, site.url, clock)
    site.answer = fake.answer
    return fake


@pytest.fixture
def path(tmp_path, fake):
    fake.signed_in(tmp_path / "tokens", "sam@example.com", "mail")
    return tmp_path / "tokens"


class Owner:
    def __init__(self, visit):
        self.visit, self.heard = visit, []
        self.say = self.heard.append


async def sign_in(fake, owner):
    app = tokens.App(IDS[fake.kind], SECRET if fake.is_google else "")
    scopes = CALENDAR_SCOPES[fake.kind]
    return await browser.sign_in(fake.authority, app, "sam@example.com", scopes, owner, fake.clock)


async def test_only_the_browser_that_was_sent_ends_the_sign_in(fake):
    answers = []

    async def visit(url):
        other = fake.consent(url).replace("localhost", "127.0.0.1").replace("state=", "state=x")
        answers.append((await http.send(http.Request(other), timedelta(seconds=20))).status)
        await fake.browse(url)

    done = await sign_in(fake, Owner(visit))

    assert answers == [404] and done.refresh_token in fake.refresh
    assert (await fake.page).status == 200


async def test_a_browser_elsewhere_is_pasted_and_a_wrong_paste_is_asked_again(fake):
    async def visit(url):
        ended = fake.consent(url).removeprefix("http://")
        return f' "{ended[:30]}\n{ended[30:]}#" ' if owner.heard else url

    owner = Owner(visit)

    assert (await sign_in(fake, owner)).refresh_token in fake.refresh
    assert len(owner.heard) == 1


async def test_a_failed_sign_in_names_its_cause(fake):
    fake.refuses = "access_denied"
    with pytest.raises(Failure, match="access_denied"):
        await sign_in(fake, Owner(fake.browse))
    await fake.page
    fake.refuses, fake.unticked = "", CALENDAR_SCOPES[fake.kind][0]
    if fake.is_google:
        with pytest.raises(Failure, match=r"did not allow calendar\.events"):
            await sign_in(fake, Owner(fake.browse))
        await fake.page


async def test_a_token_is_renewed_once_however_many_ask(path, clock):
    path.chmod(0o644)
    for expected in ("a2", "a3"):
        clock.advance("59m")
        found = await asyncio.gather(*(tokens.access_token(path, clock) for _ in range(3)))
        assert found == [expected] * 3
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("fake", ["microsoft"], indirect=True)
async def test_a_rotated_token_survives_a_cancel_and_reaches_another_process(
    fake, site, path, clock
):
    asked, go = threading.Event(), threading.Event()
    site.answer = lambda request: (asked.set(), go.wait(30), fake.answer(request))[-1]
    first = asyncio.ensure_future(tokens.access_token(path, clock, renew=True))
    await aside(asked.wait)
    first.cancel()
    code = (
        "import asyncio, pathlib, sys; from wakeful.sources.signin import tokens as t;"
        "p = pathlib.Path(sys.argv[1]); old = t.load(p); print(flush=True);"
        "print(asyncio.run(t._renew(p, old, None)))"
    )
    worker = await asyncio.create_subprocess_exec(sys.executable, "-c", code, path, stdout=-1)
    await worker.stdout.readline()
    go.set()

    assert (await worker.communicate())[0] == b"a2\n"
    assert len(site.requests) == 1 and tokens.load(path).refresh_token in fake.refresh


async def test_a_withdrawn_grant_needs_a_person_and_an_outage_does_not(fake, site, path, clock):
    fake.lapse()
    with pytest.raises(SignInLapsed, match=r"`wakeful connect sam@example\.com`"):
        await tokens.access_token(path, clock, renew=True)
    site.serve("Down", 503)
    with pytest.raises(Failure) as outage:
        await tokens.access_token(path, clock, renew=True)

    assert outage.value.kind is ErrorClass.TRANSIENT
