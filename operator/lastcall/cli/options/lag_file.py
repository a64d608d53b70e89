"""`calibrate --save`: a manifest of RoutingLag objects, for audits of files."""

from pathlib import Path

import yaml
from pydantic import ValidationError

from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.errors import InputError
from lastcall.model.measured_lag import RoutingLag
from lastcall.stages.cluster.lag_records import with_measurements


class LagFile:
    def __init__(self, path: Path) -> None:
        """It is read before the calibration, so that a wrong name does not waste one."""
        self._path = path
        self._known: list[KubeObject] = []
        try:
            if path.exists():
                self._known = [each for each in yaml.safe_load_all(path.read_bytes()) if each is not None]
            elif not path.parent.is_dir():
                raise InputError(f"--save: there is no folder {path.parent}")
            for each in self._known:
                RoutingLag.model_validate(each)
        except OSError as error:
            raise InputError(f"--save: cannot read {path}: {error.strerror}") from error
        except (yaml.YAMLError, ValidationError) as error:
            raise InputError(f"--save: {path} holds something other than RoutingLag objects") from error

    def add(self, result: DrillResult) -> None:
        if not (changed := with_measurements(result, self._known)):
            return
        objects = {each["metadata"]["name"]: each for each in self._known}
        for name, each in changed.items():
            objects[name] = objects.get(name, each) | {"spec": each["spec"]}
        try:
            self._path.write_text(yaml.safe_dump_all(objects.values(), sort_keys=False), encoding="utf-8")
        except OSError as error:
            result.notes.append(f"The lag could not be written to {self._path}: {error.strerror}.")
        else:
            result.notes.append(f"`audit` and `fix` use this lag when {self._path} is among the manifests.")
