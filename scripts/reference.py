"""Write the manual's reference for settings, rewards and observations from the code.

    python scripts/reference.py             write the pages in docs/reference
    python scripts/reference.py --check     only name those that are out of date

A setting's meaning is the string after its field. A reward term's is the comment beside its weight.
"""

import argparse
import ast
import functools
import inspect
import itertools
import json
import math
import re
import statistics
import sys
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import equinox as eqx
from pydantic import PlainSerializer

from seacordon.learning import evasion
from seacordon.learning.evasion import target_env
from seacordon.learning.factory import EnvSettings, boat_env
from seacordon.learning.mix import MixFile
from seacordon.policies.neighbour_features import ROWS, WIDTH, RowSet
from seacordon.registry import FEATURES, METHODS, REWARDS
from seacordon.scenario.dotted import flattened
from seacordon.scenario.fields import LARGEST, Only, Settings
from seacordon.scenario.hull_settings import Coefficients, Particulars
from seacordon.scenario.load import load
from seacordon.scenario.schema import Scenario
from seacordon.world.rng import example_rng

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
GENERATED = "Generated from the code by `python scripts/reference.py`; do not edit."
KINDS = {bool: "boolean", str: "text", datetime: "date-time", dict: "table"}
FAULTY = "guard-6v2"  # its sensors and links are shown beside the defaults, which are perfect
TWIN = r"ahead|behind|\d"  # features that differ only in this share a row


def table(titles, rows):
    head, *body = ("| " + " | ".join(cells) + " |" for cells in (titles, *rows))
    return "\n".join([head, "|---" * len(titles) + "|", *body])


def one_line(text):
    return " ".join(text.split())


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def shown(value):
    if isinstance(value, tuple) and value[0] == value[1]:
        return shown(value[0])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return f"{value:g}".replace("e+0", "e").replace("e+", "e")
    if value is None:
        return "unset"
    return f"`{value}`" if value and isinstance(value, str) else json.dumps(value)


# Settings


@functools.cache
def own_meanings(model):
    body = ast.parse(inspect.getsource(model)).body[0].body
    return {
        field.target.id: one_line(after.value.value)
        for field, after in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def meaning(model, name):
    owner = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
    if name not in own_meanings(owner):
        raise SystemExit(f"{owner.__name__}.{name} has no meaning: put a string on the line after it")
    return own_meanings(owner)[name]


def is_table(kind):
    return isinstance(kind, type) and issubclass(kind, Settings)


def table_in(field):
    """The settings that a field holds, if it holds nothing else."""
    kinds = [kind for kind in get_args(field.annotation) or [field.annotation] if kind is not NoneType]
    return kinds[0] if len(kinds) == 1 and is_table(kinds[0]) else None


def number_limits(kind, marks):
    def bounds(name):
        return [getattr(mark, name) for mark in marks if hasattr(mark, name)]

    low, high = max(bounds("ge") + bounds("gt"), default=-math.inf), min(bounds("le"), default=math.inf)
    if low <= -LARGEST:
        return "integer" if kind is int else "number"
    above = ">" if low in bounds("gt") else ""
    if high == math.inf or (kind is float and high == LARGEST):
        return f"{above or '≥'}{shown(kind(low))}"
    return f"{above}{shown(kind(low))}..{shown(kind(high))}"


def allowed(kind, marks=()):
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        return allowed(parts[0], [*marks, *(mark for part in parts[1:] for mark in getattr(part, "metadata", [part]))])
    if origin in (Union, UnionType):
        options = [allowed(part, marks) for part in parts if part is not NoneType]
        return ", ".join(dict.fromkeys(option.split()[0] for option in options)) if options[1:] else options[0]
    if origin is Literal:
        return ", ".join(map(shown, parts))
    if origin is tuple:
        is_span = any(isinstance(mark, PlainSerializer) for mark in marks)
        return f"span {allowed(parts[0])}".removesuffix(" number") if is_span else "pair"
    if origin is list:
        longest = "".join(f"(≤{mark.max_length})" for mark in marks if hasattr(mark, "max_length"))
        return f"list{longest} of {allowed(parts[0])}"
    if origin in (int, float):
        return number_limits(kind, marks)
    return "table" if is_table(origin) else KINDS[origin]


def fields(model, prefix=""):
    """Each key with the class that holds it and its field, through every nested table."""
    for name, field in model.model_fields.items():
        yield prefix + name, model, field
        if inner := table_in(field):
            yield from fields(inner, f"{prefix}{name}.")


def setting_row(key, model, field, others=()):
    """`others` pairs each case that has a default of its own with that default. The last cell lists the conditions."""
    usual = field.get_default(call_default_factory=True)
    default = "required" if field.is_required() else "" if table_in(field) else shown(usual)
    cases = {}
    for case, value in others:
        cases.setdefault(shown(value), []).append(case)
    default += "".join(f"; {value} ({', '.join(names)})" for value, names in cases.items())
    conditions = [
        part for mark in field.metadata if isinstance(mark, Only) for part in re.split(", (?=to )", mark.when)
    ]
    text = meaning(model, key.rpartition(".")[2])
    return [f"`{key}`", default, allowed(field.annotation, field.metadata), text, conditions]


def settings_table(rows):
    """A condition "when ..." stands in its row. One on what a key applies to is a note below."""
    notes, cells = {}, []
    for key, *rest, conditions in rows:
        when = [text.removeprefix("when ") for text in conditions if text.startswith("when ")]
        when = [re.sub(r"(?<=[\w-]) or (?=[\w-]+( or |$))", "/", text) for text in when]
        general = [re.sub(r"no \w+_\w+ of", "none of", text) for text in conditions if not text.startswith("when ")]
        marks = "".join(f"({number})" for number in sorted(notes.setdefault(text, len(notes) + 1) for text in general))
        cells.append([key, *rest, f"{' and '.join(when)} {marks}".strip()])
    titles = ["Key", "Default", "Allowed", "Meaning", "Only when"][: 4 + any(row[-1] for row in cells)]
    below = " ".join(f"({number}) Applies only {text}." for text, number in notes.items())
    return f"{table(titles, [row[: len(titles)] for row in cells])}\n\n{below}".strip()


def sections(model):
    """The fields of each top-level table, after those that are in none, whose name is empty."""
    groups = {"": []}
    for key, owner, field in fields(model):
        if owner is model and table_in(field):
            groups[key] = []
        else:
            groups["" if owner is model else key.partition(".")[0]].append((key, owner, field))
    return groups


def settings_page():
    yield "# Settings"
    yield GENERATED
    yield (
        "Set a key in a scenario file, or with `--set KEY=VALUE`. One that would have no effect is refused.\n\n"
        "- A key ends in its unit. Bearings are compass degrees, and paths are relative to the file.\n"
        f"- `a..b` includes its ends, and `>a..b` leaves out `a`. No length or time is above {LARGEST:,.0f}.\n"
        "- A *span* is a number, or `[lowest, highest]`, drawn uniformly for each episode and body.\n"
        "- A position is a *pair*, `[east, north]`. `list(≤n)` holds at most n items.\n"
        "- An *optional* table is off until one of its keys is set; `false` turns it off.\n"
        f"- Sensors and links default to perfect. The faults of `{FAULTY}` follow the defaults."
    )
    faulty = load(FAULTY).settings.model_dump(include={"sensors", "links"}, exclude_defaults=True)
    faults = {key: [(FAULTY, value)] for key, value in flattened(faulty).items()}
    for name, members in sections(Scenario).items():
        yield f"## `[{name}]`" if name else "## Top level"
        if name:
            yield "Optional. " * (Scenario.model_fields[name].default is None) + meaning(Scenario, name)
        yield settings_table(setting_row(key, *rest, faults.get(key, ())) for key, *rest in members)

    short, full = ([setting_row(*member) for member in fields(form)] for form in (Particulars, Coefficients))
    yield "## Hull files"
    yield "A hull file has these keys, and those of one of the two forms below."
    yield settings_table([row for row in short if row in full])
    yield "### Short form"
    yield settings_table([row for row in short if row not in full])
    yield "### Full form"
    yield settings_table([row for row in full if row not in short])
    yield "## Mix files"
    yield settings_table([setting_row(*member) for member in fields(MixFile)])


# Training


def own_defaults(key, field):
    """Each method whose default differs from the field's, and each preset whose default differs from its method's."""
    usual = field.get_default(call_default_factory=True)
    for name, method in METHODS.items():
        if (own := value_of(key, method.defaults, usual)) != usual:
            yield name, own
        for preset, values in method.presets.items():
            if (changed := value_of(key, values, own)) != own:
                yield f"{name}/{preset}", changed


def value_of(key, dotted, otherwise):
    inner = {name.removeprefix(f"{key}."): value for name, value in dotted.items() if name.startswith(f"{key}.")}
    return inner or dotted.get(key, otherwise)


def train_settings():
    """A section for each table of `train`, with every key once."""
    about, members, users = {}, {}, {}
    for name, method in METHODS.items():
        for section, found in sections(method.settings).items():
            about.setdefault(section, section and meaning(method.settings, section))
            for key, model, field in found:
                members.setdefault(section, {}).setdefault(key, (model, field))
            for key in (section, *(key for key, *_ in found)):
                users.setdefault(key, []).append(name)

    presets = ["default", *(preset for method in METHODS.values() for preset in method.presets)]
    for section, found in members.items():
        preset = ["`train.preset`", "`default`", quoted(presets), "One of the method's sets of defaults.", []]
        rows = [] if section else [preset]
        for key, (model, field) in found.items():
            rows.append(setting_row(f"train.{key}", model, field, own_defaults(key, field)))
            if users[key] != users[section]:
                rows[-1][-1].append(f"when the method is {' or '.join(users[key])}")
        yield f"## `train.{section}`" if section else "## `train`"
        if section:
            yield about[section] + f" For {quoted(users[section])}." * (len(users[section]) < len(METHODS))
        yield settings_table(rows)


def term_meanings(module):
    """The comment beside each term, in every table of weights that `module` assigns."""
    source = inspect.getsource(module)
    lines, found = source.splitlines(), {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assign | ast.AnnAssign) and re.match(r"\w*weights\b", ast.unparse(node), re.I):
            for line in lines[node.lineno : node.end_lineno]:
                found.update(re.findall(r'^ *"(\w+)": .*  # (.+)', line))
    return found


def terms_table(module, rewards):
    """`rewards` has the weights of each reward in `module`."""
    meanings, rows = term_meanings(module), []
    for term in dict.fromkeys(itertools.chain(*rewards.values())):
        if term not in meanings:
            raise SystemExit(f"{module.__name__}: {term} has no meaning: put a comment beside its weight")
        weights = [shown(weights[term]) if term in weights else "" for weights in rewards.values()]
        rows.append([f"`{term}`", *weights, meanings[term]])
    return table(["Term", *(f"`{name}`" for name in rewards), "Meaning"], rows)


def training_page():
    yield "# Training settings and rewards"
    yield GENERATED
    yield (
        "Set a key with `--set train.KEY=VALUE`. A default that differs for a method, or for a method/preset, follows "
        "the usual one. Steps are control steps, summed over worlds. [Settings](settings.md) explains the notation."
    )
    methods = [[f"`{name}`", shown(m.steps), one_line(m.settings.__doc__)] for name, m in METHODS.items()]
    yield table(("`--method`", "`--steps`", "What it is"), methods)
    yield from train_settings()
    yield "## Rewards"
    yield "A reward is the weighted sum of its terms. Change a weight with `--set train.env.weights.TERM=VALUE`."
    by_module = {}
    for name, reward in REWARDS.items():
        by_module.setdefault(inspect.getmodule(reward), {})[name] = reward
    for module, rewards in by_module.items():
        yield f"### {quoted(rewards)}"
        yield "\n".join(f"- `{name}`: {one_line(reward.__doc__)}" for name, reward in rewards.items())
        yield terms_table(module, {name: reward.default_weights for name, reward in rewards.items()})
    yield "### The evader's reward"
    yield terms_table(evasion, {"evader": evasion.EvasionReward.default_weights})


# Observations


def feature_sets():
    """Each set's table, and the sentences of its legend."""
    scenario = load("guard-6v2").settings
    envs = boat_env(scenario, EnvSettings(actions="correction")), target_env(scenario, "slots", EnvSettings())
    boats, targets = (eqx.filter_eval_shape(lambda e=env: e.picture(e.reset(example_rng()))) for env in envs)
    sets = {
        name: (features.describe(targets if features.actions == "evasion" else boats), features.legend)
        for name, features in FEATURES.items()
    }
    return {name: (entries, re.split(r"(?<=\.) (?=[A-Z])", legend)) for name, (entries, legend) in sets.items()}


def indices(span):
    return f"{span[0]}-{span[-1]}" if span[1:] else str(span[0])


def feature_rows(entries, lender, lent):
    """A run of entries that the set `lender` also has is one row, and so are twins."""
    twins, borrowed = {}, {entry[1:] for entry in lent}
    for shared, run in itertools.groupby(entries, lambda entry: entry[1:] in borrowed):
        members = list(run)
        for entry in members:
            key = members[0].name if shared else (re.sub(TWIN, "", entry.name), re.sub(TWIN, "", entry.meaning))
            twins.setdefault(key, []).append(entry._replace(meaning=f"As in `{lender}`") if shared else entry)
    for group in twins.values():
        words = zip(*(entry.meaning.split() for entry in group), strict=True)
        text = " ".join("/".join(dict.fromkeys(each)).replace(",/", "/") for each in words)
        yield [", ".join(indices(entry.indices) for entry in group), quoted(entry.name for entry in group), text]


def in_usual_frame(entries, rows):
    """A sentence that names the commonest frame of `entries`, and their rows without it."""
    frames = [frame for entry in entries for frame in re.findall(r"; (\w+ frame)$", entry.meaning)]
    if not frames:
        return "", rows
    usual = statistics.mode(frames)
    return f"Vectors are in the {usual} unless noted.", [
        [*cells, text.removesuffix(f"; {usual}")] for *cells, text in rows
    ]


def frame_changes(entries, base):
    """The entries that differ from `base`'s, if all do so in the same change of frame and in nothing else."""

    def frameless(entry):
        return entry._replace(meaning=re.sub(r"; \w+ frame$", "", entry.meaning))

    if [*map(frameless, entries)] != [*map(frameless, base)]:
        return []
    changed = [entry for entry, other in zip(entries, base, strict=True) if entry != other]
    return changed if len({entry.meaning.rpartition("; ")[2] for entry in changed}) == 1 else []


def derivation(entries, earlier):
    """The earlier set that this one is made from, how, and the entries that are left to list."""
    for name, (base, _) in earlier.items():
        if entries[: len(base)] == base:
            return name, f"Those of `{name}`, then these.", entries[len(base) :]
        if changed := frame_changes(entries, base):
            frame = changed[0].meaning.rpartition("; ")[2]
            return name, f"As `{name}`, but with these in the {frame}: {quoted(e.name for e in changed)}.", []
    return None, "", entries


def rows_section(name, entries, legend):
    own = FEATURES[name].size - ROWS * (WIDTH + 1)

    def place(span):
        if span.start < own:
            return f"`own` {indices(span)}"
        columns = range((span.start - own) // ROWS, (span.stop - own) // ROWS)
        return f"`neighbours` {indices(columns)}" if columns.start < WIDTH else "`mask`"

    yield f"## `{name}`"
    yield one_line(
        f"A dictionary of `own` ({own}), `neighbours` ({ROWS} by {WIDTH}) and `mask` ({ROWS}). {RowSet.__doc__} "
        f"That makes {FEATURES[name].size} features. {' '.join(legend)}"
    )
    yield table(("Index", "Name", "Meaning"), [[place(e.indices), f"`{e.name}`", e.meaning] for e in entries])


def observations_page():
    yield "# Observations"
    yield GENERATED
    sets = feature_sets()
    legends = [legend for _, legend in sets.values()]
    said = [*itertools.chain(*legends)]
    shared = [sentence for sentence in dict.fromkeys(said) if said.count(sentence) > len(legends) / 2]
    yield "`train.env.features` chooses a set. The `evader` sets are for targets, and `correction-1` for corrections."
    yield " ".join(shared)
    earlier = {}
    for name, (entries, legend) in sets.items():
        own = [sentence for sentence in legend if sentence not in shared]
        if isinstance(FEATURES[name], RowSet):
            yield from rows_section(name, entries, own)
            continue
        base, how, left = derivation(entries, earlier)
        lender = base or next((other for other, (_, its) in earlier.items() if its and own[: len(its)] == its), None)
        new = [sentence for sentence in own if not lender or sentence not in earlier[lender][1]]
        how = how or (f"Symbols are as for `{lender}`." if lender else "")
        frame, rows = in_usual_frame(left, [*feature_rows(left, lender, earlier[lender][0] if lender else [])])
        yield f"## `{name}`"
        yield one_line(f"{entries[-1].indices.stop} features. {how} {frame} {' '.join(new)}")
        if rows:
            yield table(("Index", "Name", "Meaning"), rows)
        earlier[name] = entries, own


PAGES = {"settings.md": settings_page, "training.md": training_page, "observations.md": observations_page}


def text_of(name):
    return "\n\n".join(PAGES[name]()) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true")
    check, stale = parser.parse_args().check, []
    for name in PAGES:
        path, text = FOLDER / name, text_of(name)
        if not check:
            FOLDER.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(name)
    if stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run python scripts/reference.py")


if __name__ == "__main__":
    main()
