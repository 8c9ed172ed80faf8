import json
from dataclasses import fields

import svmbench as sb
from svmbench.cli.json_output import print_json, serialize_optimum
from svmbench.external.verification_result import Verification


def get_field_names(dataclass):
    return {field.name for field in fields(dataclass)}


def test_optimum_keys_cover_all_fields(capsys):
    print_json(serialize_optimum(sb.analyze(sb.Problem([[0.0], [1.0]], [0, 1]))))
    output = json.loads(capsys.readouterr().out)
    assert set(output) == get_field_names(sb.Optimum)
    assert set(output["certificate"]) == get_field_names(sb.Certificate)
    assert set(output["solution"]) == get_field_names(sb.Solution) - {"problem"}


def test_verification_keys_cover_all_fields(capsys):
    print_json(Verification(parts={"a": Verification()}))
    output = json.loads(capsys.readouterr().out)
    assert set(output) == set(output["parts"]["a"]) == get_field_names(Verification)
    assert output["upper"] is None and output["optimum"] is None  # infinity and NaN
