-- Whose words began the chain that a row belongs to: a Provenance, as JSON. '{}' means outside.
ALTER TABLE events ADD COLUMN provenance TEXT NOT NULL DEFAULT '{}';
ALTER TABLE schedules ADD COLUMN provenance TEXT NOT NULL DEFAULT '{}';
ALTER TABLE jobs ADD COLUMN provenance TEXT NOT NULL DEFAULT '{}';
UPDATE events SET provenance = '{"voice": "owner"}'
WHERE kind = 'owner' OR kind <> 'outside' AND prompted = 1 AND depth = 0;
UPDATE schedules SET provenance = '{"voice": "owner"}' WHERE prompted = 1 AND depth = 0;
UPDATE jobs SET provenance = '{"voice": "owner"}' WHERE prompted = 1 AND depth = 0;

-- An event that triage took for an emergency, fraud or the like. No cap or mute holds it back.
ALTER TABLE events ADD COLUMN grave INTEGER NOT NULL DEFAULT 0;

-- Why a withheld message was kept back, and the digest in which the owner then heard of it.
ALTER TABLE messages ADD COLUMN held_by TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN digest INTEGER;
-- Digest 0 stands for none: what was muted before there were digests is old news.
UPDATE messages SET held_by = 'mute', digest = 0
WHERE state = 'withheld' AND text <> 'I have nothing to add.';
CREATE INDEX messages_for_digest ON messages (held_by, id) WHERE held_by <> '' AND digest IS NULL;
CREATE INDEX digests ON messages (held_by, digest) WHERE digest IS NOT NULL;
-- The model said that it was grave, so it passed the cap. Only a few a day may.
ALTER TABLE messages ADD COLUMN grave INTEGER NOT NULL DEFAULT 0;

-- The schedule was given as a duration, such as "in 20 minutes", and not as a time of day.
ALTER TABLE schedules ADD COLUMN countdown INTEGER NOT NULL DEFAULT 0;
-- When it is due by a clock that has been set back to before the schedule was made.
ALTER TABLE schedules ADD COLUMN due_if_behind TEXT;

-- A summary of what a channel has missed. Unlike other deliveries, it never grows stale.
ALTER TABLE deliveries ADD COLUMN lasts INTEGER NOT NULL DEFAULT 0;
-- The later messages that go as one with this delivery's own.
ALTER TABLE deliveries ADD COLUMN joined TEXT NOT NULL DEFAULT '[]';
-- The job whose next message makes this delivery needless.
ALTER TABLE deliveries ADD COLUMN awaits TEXT NOT NULL DEFAULT '';
CREATE INDEX pressing_events ON events (state, id) WHERE urgent + grave > 0 AND answered = 0;

-- What is kept of an event for the owner's screen alone, such as its words before masking.
CREATE TABLE originals (
    id INTEGER PRIMARY KEY REFERENCES events,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    secrets TEXT NOT NULL,  -- the codes and links themselves, one on each line
    quoted TEXT NOT NULL DEFAULT '',  -- the history that a mail quotes, if its event has only part
    attached TEXT NOT NULL DEFAULT '[]'  -- the names of a mail's attachments
) STRICT;
-- Older events and entries were stored unmasked. Opening the ledger masks them and removes this mark.
INSERT INTO marks (name, value) SELECT 'unmasked', '{}' WHERE EXISTS (SELECT 1 FROM events);

-- Something that the agent wants to do, and that waits for the owner's tap.
CREATE TABLE cards (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    wake INTEGER,
    kind TEXT NOT NULL,  -- which action it is; data holds that action's fields, as JSON
    data TEXT NOT NULL,
    question TEXT NOT NULL,
    text TEXT NOT NULL,  -- exactly what would be sent or kept
    prompted INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    provenance TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'allowed', 'done', 'declined'))
) STRICT;
CREATE INDEX cards_by_state ON cards (state, at);

-- Each search and place name that the thread has sent out. A job's are among its records.
CREATE TABLE lookups (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    wake INTEGER NOT NULL,
    tool TEXT NOT NULL,
    text TEXT NOT NULL,
    origin TEXT NOT NULL,  -- who wrote the text, and so why it could leave
    source TEXT NOT NULL,  -- names the words that it was made from
    answer TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX lookups_by_wake ON lookups (wake);
CREATE INDEX lookups_by_source ON lookups (source, id);

-- Why the event exists: a value of core.cause.Cause. upgrades.py converts the JSON columns.
ALTER TABLE events ADD COLUMN cause TEXT NOT NULL DEFAULT 'outside';
UPDATE events SET cause = CASE
    WHEN kind = 'owner' THEN 'owner'
    WHEN kind = 'job' THEN 'job_end'
    WHEN source = 'schedule' THEN 'schedule'
    WHEN source = 'tidy' THEN 'tidy'
    WHEN source = 'errand' THEN 'calendar_rule'
    WHEN source = 'heartbeat' AND body = '' THEN 'routine'
    WHEN source = 'heartbeat' THEN 'checklist'
    ELSE 'look_ahead'  -- the only source here whose name `forget` could rewrite
END WHERE kind <> 'outside';

-- The job's detail says that no worker serves its queue, and is cleared when one does.
ALTER TABLE jobs ADD COLUMN unserved INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET unserved = 1 WHERE state = 'queued' AND detail LIKE 'No worker serves %';

-- What the owner wants to hear of, or not. core/preference.py explains the columns.
CREATE TABLE preferences (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('mute', 'alert', 'quiet')),
    topic TEXT NOT NULL,
    senders TEXT NOT NULL DEFAULT '[]',
    sources TEXT NOT NULL DEFAULT '[]',
    unless TEXT NOT NULL DEFAULT '',
    until TEXT,
    cues TEXT NOT NULL DEFAULT '[]',
    words TEXT NOT NULL DEFAULT '',
    origin TEXT NOT NULL,
    message INTEGER,
    prompted INTEGER NOT NULL DEFAULT 1,
    removed TEXT
) STRICT;
CREATE INDEX standing_preferences ON preferences (id) WHERE removed IS NULL;

-- How to take back what a receipt reports. A row goes once it has been used.
CREATE TABLE undos (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    kind TEXT NOT NULL,  -- which step it is; data holds that step's fields, as JSON
    data TEXT NOT NULL
) STRICT;
CREATE INDEX undos_by_message ON undos (message);

-- The headers of the owner's mail, sent and received. tables/mails.py explains the columns.
CREATE TABLE mails (
    id INTEGER PRIMARY KEY,
    message_id TEXT NOT NULL,
    thread TEXT NOT NULL,
    parent TEXT NOT NULL,
    sent INTEGER NOT NULL,
    sender TEXT NOT NULL,
    recipients TEXT NOT NULL,
    copied TEXT NOT NULL,
    at TEXT NOT NULL,
    subject TEXT NOT NULL,
    bare_subject TEXT NOT NULL,
    list_id TEXT NOT NULL,
    bulk INTEGER NOT NULL,
    automated INTEGER NOT NULL,
    source TEXT NOT NULL,
    folder TEXT NOT NULL,
    uid INTEGER NOT NULL,
    answered TEXT,
    UNIQUE (message_id, sender, sent)
) STRICT;
CREATE INDEX mails_by_thread ON mails (thread, at);
CREATE INDEX mails_by_parent ON mails (parent) WHERE parent <> '';
CREATE INDEX mails_by_subject ON mails (sent, bare_subject, at);
CREATE INDEX mails_by_sender ON mails (sender, sent, at);
CREATE INDEX mails_by_time ON mails (at);

-- What triage weighed in each of the latest mails, to learn from whether it is answered.
CREATE TABLE clues (
    mail INTEGER PRIMARY KEY,
    sizes TEXT NOT NULL,
    fixed INTEGER
) STRICT;

-- Each address in the To or Cc of a mail that the owner sent.
CREATE TABLE addressees (
    address TEXT NOT NULL,
    at TEXT NOT NULL,
    mail INTEGER NOT NULL
) STRICT;
CREATE INDEX addressees_by_address ON addressees (address, at);

-- The totals of those mails for each address.
CREATE TABLE people (
    address TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    sent INTEGER NOT NULL,
    received INTEGER NOT NULL,
    answered INTEGER NOT NULL,
    last TEXT
) STRICT;

-- Each attendee of each meeting in the owner's calendars.
CREATE TABLE meetings (
    address TEXT NOT NULL,
    starts TEXT NOT NULL,
    source TEXT NOT NULL
) STRICT;
CREATE INDEX meetings_by_address ON meetings (address, starts);
-- The outside events that a message reports, as a JSON list of their ids.
ALTER TABLE messages ADD COLUMN about TEXT NOT NULL DEFAULT '[]';
-- Format 2 took a plain "yes" or "no" to a question for a verdict on its lane.
UPDATE reactions SET kind = CASE WHEN job IS NULL THEN 'answered' ELSE 'approved' END
WHERE kind = 'yes' OR kind = 'dont' AND lower(words) LIKE 'n%' AND length(words) <= 15
AND lower(words) NOT LIKE 'not %' AND message IN (SELECT id FROM messages WHERE kind = 'question');
-- The preference for which a subscription's row stands. store/tables/schedules.py explains it.
ALTER TABLE schedules ADD COLUMN preference INTEGER;

-- A part of a web page that is watched. store/tables/pages.py explains the columns.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    what TEXT NOT NULL,
    seconds INTEGER NOT NULL,
    request TEXT NOT NULL,
    may_be_private INTEGER NOT NULL,
    kind TEXT NOT NULL DEFAULT 'text',
    label TEXT NOT NULL DEFAULT '',
    due TEXT,
    not_before TEXT,
    checked TEXT,
    seen TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    problem TEXT
) STRICT;
-- What the owner wants done for each calendar entry of a kind. cues and timing hold JSON.
CREATE TABLE calendar_rules (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    topic TEXT NOT NULL,
    task TEXT NOT NULL,
    cues TEXT NOT NULL,
    timing TEXT,
    words TEXT NOT NULL,
    from_memory INTEGER NOT NULL,
    removed TEXT
) STRICT;

-- One calendar rule, for one entry to which it may apply.
CREATE TABLE calendar_plans (
    id INTEGER PRIMARY KEY,
    rule INTEGER NOT NULL REFERENCES calendar_rules,
    calendar TEXT NOT NULL,
    occurrence TEXT NOT NULL,
    title TEXT NOT NULL,
    line TEXT NOT NULL,
    notes TEXT NOT NULL,
    ends TEXT NOT NULL,
    begins TEXT NOT NULL,
    due TEXT,
    own INTEGER NOT NULL,
    awake INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'unrelated', 'started', 'off')),
    event INTEGER,
    schedule INTEGER
) STRICT;
CREATE INDEX calendar_plans_by_state ON calendar_plans (state, begins);

-- The time zone and the last run of an imported cron line: a schedules.Terms, as JSON.
ALTER TABLE schedules ADD COLUMN terms TEXT;

-- What the owner awaits, owes or must do. tables/follow_ups.py explains the columns.
CREATE TABLE follow_ups (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('waiting', 'owed', 'deadline')),
    who TEXT NOT NULL,
    what TEXT NOT NULL,
    due TEXT,
    origin TEXT NOT NULL,
    addresses TEXT NOT NULL,
    thread TEXT NOT NULL,
    mail INTEGER,
    since TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'done', 'dropped')),
    is_past_due INTEGER NOT NULL DEFAULT 0,
    closed TEXT,
    answer INTEGER
) STRICT;
CREATE INDEX follow_ups_by_state ON follow_ups (state, since);

-- The coming entries of each calendar. core/source.py explains the columns.
CREATE TABLE agenda (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    uid TEXT NOT NULL,
    title TEXT NOT NULL,
    place TEXT NOT NULL,
    notes TEXT NOT NULL,
    line TEXT NOT NULL,
    starts TEXT NOT NULL,
    ends TEXT NOT NULL,
    all_day INTEGER NOT NULL,
    is_busy INTEGER NOT NULL,
    people TEXT NOT NULL
) STRICT;
-- A quiet job is a check whose end need not be told. A chore is a schedules.Chore, as JSON.
ALTER TABLE jobs ADD COLUMN quiet INTEGER NOT NULL DEFAULT 0;
ALTER TABLE schedules ADD COLUMN chore TEXT;

-- An alert that may break quiet hours, and the one by which a message does.
ALTER TABLE preferences ADD COLUMN even_at_night INTEGER NOT NULL DEFAULT 0;
ALTER TABLE preferences ADD COLUMN only_topic INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN night_alert INTEGER;
-- The exact limit or mute that withheld a message: a messages.HeldFor.
ALTER TABLE messages ADD COLUMN held_for TEXT NOT NULL DEFAULT '';
-- The appointment that a schedule comes before: a schedules.Anchor, as JSON.
ALTER TABLE schedules ADD COLUMN anchor TEXT;
ALTER TABLE agenda ADD COLUMN occurrence TEXT NOT NULL DEFAULT '';

-- What began each wake, as a JSON list of wakes.Trigger, and why it ended early.
ALTER TABLE wakes ADD COLUMN triggers TEXT NOT NULL DEFAULT '[]';
ALTER TABLE wakes ADD COLUMN setback TEXT NOT NULL DEFAULT '';

-- Whether a call's cost is a guess, and how much of it paid for writing to the provider's cache.
ALTER TABLE spend ADD COLUMN assumed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spend ADD COLUMN cache_cost REAL NOT NULL DEFAULT 0;
-- A source's last error, which is kept after it has recovered.
ALTER TABLE conditions ADD COLUMN last_problem TEXT;
ALTER TABLE conditions ADD COLUMN failed TEXT;

-- The words of each event in the inbox. core/search_words.py makes them, and upgrades.py fills it.
-- only sqlite
CREATE VIRTUAL TABLE event_search USING fts5(
    words, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '@.'"
);
-- only postgres
CREATE TABLE event_search (id bigint PRIMARY KEY, words tsvector NOT NULL);
CREATE INDEX events_by_word ON event_search USING gin (words);
-- both

-- When a wake last took a step, or its answer grew.
ALTER TABLE wakes ADD COLUMN stirred TEXT;

-- The words of each line of the chat. tables/chat_search.py explains its keys.
-- only sqlite
CREATE VIRTUAL TABLE chat_search USING fts5(
    words, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '@.'"
);
-- only postgres
CREATE TABLE chat_search (id bigint PRIMARY KEY, words tsvector NOT NULL);
CREATE INDEX lines_by_word ON chat_search USING gin (words);
-- both
