"""Nothing is kept for longer than its setting says."""

import sqlalchemy as sa

from forewarn.service import jobs, recordings, schema, uploads
from forewarn.service.context import Service

# The tables with no age. They hold keyed hashes and names, or are made anew each day.
TIMELESS = (
    *(schema.addresses, schema.spent_tokens, schema.participants),
    *(schema.staff, schema.places, schema.sensors, schema.facts, schema.results),
)


def too_old(service: Service) -> dict[sa.Table, sa.ColumnElement[bool]]:
    """For each table with an age but `uploads`, which trims its own."""
    settings, ago, now = service.settings, service.days_ago, int(service.now())
    minute = service.first_minute(ago(settings.keep_contacts_days))
    unsent = schema.jobs.c.queued < ago(settings.keep_mail_days)
    return {
        schema.contacts: schema.contacts.c.start < minute,
        schema.visits: schema.visits.c.start < minute,
        schema.check_ins: schema.check_ins.c.day < ago(settings.keep_symptoms_days),
        schema.tests: schema.tests.c.day < ago(settings.keep_tests_days),
        schema.recordings: schema.recordings.c.day < ago(settings.keep_recordings_days),
        schema.counts: schema.counts.c.day < ago(settings.keep_counts_days),
        schema.audit: schema.audit.c.time < service.midnight(ago(settings.keep_audit_days)),
        schema.codes: schema.codes.c.expires < now,
        schema.sessions: schema.sessions.c.expires < now,
        schema.jobs: (schema.jobs.c.kind == jobs.Kind.MAIL.value) & unsent,
    }


def enforce(service: Service) -> None:
    for table, where in too_old(service).items():
        with service.database.writing() as connection:
            if table is schema.recordings:
                recordings.forget(service, connection, where)
            else:
                connection.execute(table.delete().where(where))
    with service.database.alone() as connection:
        uploads.trim(service, connection)
    service.database.scrub()
