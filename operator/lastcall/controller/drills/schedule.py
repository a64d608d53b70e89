"""When a profile's drills are due."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from lastcall.model.errors import InputError

GRACE = timedelta(seconds=55)
"""A scheduled drill still starts this late, which covers a change of leader. Later, it is skipped."""


class Schedule:
    def __init__(self, expression: str, time_zone: str) -> None:
        self._expression = expression
        try:
            self._zone = ZoneInfo(time_zone)
        except (KeyError, ValueError, OSError) as error:
            raise InputError(f"spec.drill.timeZone: there is no time zone {time_zone}") from error
        try:
            self.after(datetime.now(UTC))
        except CronSimError as error:
            raise InputError(f"spec.drill.schedule: {str(error).lower()}") from error
        except StopIteration as error:
            raise InputError("spec.drill.schedule: no date matches it") from error

    def after(self, moment: datetime) -> datetime:
        times = (time.astimezone(UTC) for time in CronSim(self._expression, moment.astimezone(self._zone)))
        # In the hour that comes twice when clocks go back, CronSim can answer with the first of them.
        return next(time for time in times if time > moment)

    def has(self, moment: datetime) -> bool:
        """False for a time that was planned under an earlier schedule."""
        return self.after(moment - timedelta(seconds=1)) == moment
