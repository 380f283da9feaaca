import re
import shlex

import pytest

from foreign_files import read, scores, write
from rlrepro import InputError
from rlrepro.results.readers import score_tables


@pytest.mark.parametrize(
    "text",
    [
        "A,B\n1500.5,-3\n2,4\n,5\n",
        ",A,B\n0,1500.5,-3\n1,2,4\n2,,5",
        "\ufeffSeed;A;B\r\n0;1.500,5;-3\r\n1;2;4\r\n2;;5\r\n",
        'sep=,\nMy scores,,\n,,\nA,B,\n"1,500.5",\N{MINUS SIGN}3,\n\n2,4,\nNA,5,\n',
        "Run\tA\tB\nfirst\t1 500,5\t-3\nsecond\t2\t4\nthird\t\t5\nMean\t751,25\t2\n",
        "arm,score\nA,1500.5\nB,-3\nA,2\nb ,4\nB,5\n",
        "Return; Algorithm; Seed; Note\n2; A; 1; x\n1500,5; A; 0;\n-3; B; 0;\n4; B; 1;\n5; B; 2;",
        "optimiser,final\nA,1500.5\nA,2\nB,-3\nB,4\nB,5\n",
        "A,B,,Remarks\n1500.5,-3,0,ok\n2,4,1,ok\n,5,2,ok\n",
        "algo,seed0,seed1,seed2\nA,1500.5,2,\nB,-3,4,5\n",
        "arm,seed,episode,score\nA,0,0,1500\nA,0,1,1501\nA,1,0,2\nB,0,0,-3\nB,1,0,4\nB,2,0,5\n",
        "| A | B |\n|---|---|\n| 1500.5 | -3 |\n| 2 | 4 |\n| | 5 |\n",
        "Episodes,100\narm,score\nA,1500.5\nA,2\narm,score\nB,-3\nB,4\nB,5\n",
        "arm seed score\nA 0 1500.5\nA  1 2\nB 0 -3\nB 1 4\nB 2 5\n",
        "Name,Algo,Seed,Runtime,lr,Return\nx,A,0,7,.1,1500.5\ny,A,1,7,.1,2\n"
        "z,B,0,7,1,-3\nv,B,1,9,1,4\nw,B,2,8,1,5\n",
        "algo,seed0,seed1,seed2,mean,std\nA,1500.5,2,,751.25,9\nB,-3,4,5,2,4\n",
        "arm,steps,score\nA,900,1500.5\nA,900,2\nB,800,-3\nB,800,4\nB,800,5\n",
        "arm,seed,score\nA,0,1500.5\nA,1,2\nA,Mean ± SD,751 ± 9\nB,0,-3\nB,1,4\nB,2,5\nB,95% CI,1",
        "arm,score\nA,1500.5\nA,2\nA average,751.25\nB,-3\nB,4\nB,5\nB average,2\nTotal,9",
        "step,A_seed0,A_seed1,B_seed0,B_seed1,B_seed2\n1,0,0,0,0,0\n2,1500.5,2,-3,4,5\n",
        "arm,seed,step,score\nA,0,1,0\nA,0,2,1500.5\nA,1,2,2\nB,0,2,-3\nB,1,2,4\nB,2,2,5\n",
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, text):
    assert scores(write(tmp_path / "t.csv", text)) == {"A": [1500.5, 2], "B": [-3, 4, 5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no table"),
        ("1,2\n3,4\n", "names every column"),
        ("A,B\n", "has no table"),
        ("A,B\n1,2\n3,oops\n", "line 3, column 'B': 'oops' is not a finite number"),
        ("A,B\n#DIV/0!,2\n3,4\n", "'#DIV/0!' is not a finite number"),
        ("A,B\n1,1e999\n", "not a finite number"),
        ("A;B\n1,234;5\n", "decimals or thousands"),
        ("A;B\n1,5;2.5\n", "another decimal mark"),
        (",A,B\nHop,9.5 ± 1,7 ± 2\nRun,3 ± 1,4 ± 2\n", "holds summaries such as"),
        ("A,A\n1,2\n", "two columns called 'A'"),
        ("arm,speed,height\nA,1,2\n", "call it `score`"),
        ("arm,score\nA,1\n,2\n", "line 3: a score has no arm"),
        ("A,B\n1,2\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        scores(write(tmp_path / "t.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "episode,A\n0,1\n1,3\n",
        "arm,episode,score\nA,0,1\nA,1,3\n",
        "arm,seed,score\nA,7,1\nA,7,3\n",
    ],
)
def test_rows_of_one_run_are_one_seed(tmp_path, text):
    assert scores(write(tmp_path / "t.csv", text)) == {"A": [2]}


def test_batches_add_seeds_but_nothing_counts_twice(tmp_path):
    first = write(tmp_path / "1.csv", ",A\n0,1\n1,2\n")
    assert scores(first, first, write(tmp_path / "2.csv", ",A\n0,3\n")) == {"A": [1, 2, 3]}
    copy = write(tmp_path / "copy.csv", "A\n1.0\n2.0\n")
    assert scores(first, copy) == {"A": [1, 2]}
    assert all("shown once" in read(first, again).notes[0] for again in (first, copy))
    overlapping = [write(tmp_path / f"o{n}.csv", f"seed,A\n0,5\n{n},{n}\n") for n in (1, 2)]
    assert scores(*overlapping) == {"A": [5, 1, 2]}
    with pytest.raises(InputError, match="seed 0 of A is in both"):
        scores(*(write(tmp_path / f"s{n}.csv", f"seed,A\n0,{n}\n") for n in (1, 2)))


def test_a_file_per_arm_is_named_after_the_file(tmp_path):
    write(tmp_path / "ppo.csv", "seed,return,length\n0,1,99\n1,2,99\n")
    write(tmp_path / "sac.csv", "reward\n3\n")
    assert scores(tmp_path) == {"ppo": [1, 2], "sac": [3]}


def test_a_gap_among_scores_is_pointed_out(tmp_path):
    reading = read(write(tmp_path / "t.csv", "A,B\n1,2\n,3\n4,\n"))
    assert "1 empty cell" in reading.notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seed,A,B\n0,9,1\n1,7,3\nAvg,8,2\nStd Dev,1,1\n", {"A": [9, 7], "B": [1, 3]}),
        (",A,B\n,9,1\n,7,3\nS.E.M.,1,1\n", {"A": [9, 7], "B": [1, 3]}),
        ("agent,random\n90,2\n70,4\n", {"agent": [90, 70], "random": [2, 4]}),
        ("run,walk\n9.5,2\n7.5,4\n", {"run": [9.5, 7.5], "walk": [2, 4]}),
        ("seed,32,64\n0,9,1\n1,7,3\n", {"32": [9, 7], "64": [1, 3]}),
        ("config,score\n32,9\n64,1\n", {"32": [9], "64": [1]}),
        ("pooling,seed,score\nmean,0,9\nmax,0,1\n", {"mean": [9], "max": [1]}),
        ("plain,reward shaping\n9,1\n", {"plain": [9], "reward shaping": [1]}),
        ("ppo_return,sac_return\n9,1\n", {"ppo_return": [9], "sac_return": [1]}),
        ("seed,final_reward,episode_length\n0,9,500\n1,7,400\n", {"t": [9, 7]}),
        ("arm,mean_reward,std_reward\nA,9,1\nA,7,1\n", {"A": [9, 7]}),
        ("Wall time,Step,Value\n17.5,10,1\n18.5,20,9\n", {"t": [9]}),
        ("arm,seed,episode,steps,score\nA,0,0,50,1\nA,0,1,90,2\nA,0,2,70,9\n", {"A": [4]}),
        ("algo,env_name,score\nA,X,9\nA,Y,1\nA,x,7\n", {"A on X": [9, 7], "A on Y": [1]}),
        ("Game,A\nX,9\nY,1\nMedian,5\n", {"A on X": [9], "A on Y": [1]}),
        ("env,seed,A\nX,0,9\nX,1,7\n", {"A": [9, 7]}),
        ("1.0e+00\n\n2.5e+00\n-3\n", {"t": [1, 2.5, -3]}),
        ("step,return,lr\n1,0,0.2\n2,9,0.1\n", {"t": [9]}),
        ("arm,42,7\nA,9,1\n", {"A": [9, 1]}),
        ("Final score\n1 500\n2 600\n", {"t": [1500, 2600]}),
        ("arm,seed,frame,reward\nA,0,1,0\nA,0,2,9\n", {"A": [9]}),
        ("arm,seed,step,score\nA,0,1,0\nA,0,2,1\nA,0,3,2\nA,0,1,5\nA,0,2,9\n", {"A": [9]}),
        ("arm,seed,step,score\nA,0,10,0\nA,0,100,9\nA,0,20,2\nA,0,30,5\nA,0,40,6\n", {"A": [9]}),
        ("7", {"t": [7]}),
        ("[1, 2.5, -3]\n", {"t": [1, 2.5, -3]}),
        ("1 2.5 -3\n", {"t": [1, 2.5, -3]}),
        ("score\n1,5\n2,5\n", {"t": [1.5, 2.5]}),
    ],
)
def test_rows_and_columns_are_read_as_what_they_are(tmp_path, text, expected):
    assert scores(write(tmp_path / "t.csv", text)) == expected


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        (
            "algo,lr,seed,score\nA,0.5,0,9\nA,0.5,1,7\nA,0.1,0,1\nA,0.1,1,3\n",
            "--column lr=arm",
            {"A/lr=0.5": [9, 7], "A/lr=0.1": [1, 3]},
        ),
        ("algo,width,seed,score\nA,8,0,9\nA,8,1,7\nA,4,2,1\n", "--where width=8", {"A": [9, 7]}),
        ("algo,width,score\nA,8,9\nA,4,1\n", "--column width=ignore", {"A": [9, 1]}),
        ("algo,n,seed,score\nA,1,0,9\nA,3,0,1\nA,1,1,7\nA,3,1,3\n", "--where n=1", {"A": [9, 7]}),
        ("algo,variant,score\nA,x,9\nA,y,1\n", "--column variant=arm", {"A/x": [9], "A/y": [1]}),
        (
            "arm,seed,metric,value\nA,0,return,9\nA,0,length,99\n",
            "--where metric=return",
            {"A": [9]},
        ),
        ("lr,A,B\n0.5,9,1\n0.1,7,3\n", "--where lr=0.5", {"A": [9], "B": [1]}),
        (
            "arm,seed,time,score\n" + "".join(f"A,0,{n}.5,{n}\n" for n in range(6)),
            "--column time=ignore",
            {"A": [2.5]},
        ),
        ("arm,steps,score\nA,990,9\nA,990,7\nA,999,1\n", "--column steps=ignore", {"A": [9, 7, 1]}),
        ("arm,steps,score\nA,990,9\nA,999,1\n", "--column steps=step", {"A": [1]}),
        ("arm,step,score\nA,1,0\nA,2,9\nA,1,0\nA,2,7\n", "--where step=2", {"A": [9, 7]}),
        ("seed,A\n0,9\n1,7\nMoyenne,8\n", "--row Moyenne=ignore", {"A": [9, 7]}),
        ("seed,A\n0,9\n1,7\nextra,5\n", "--row extra=run", {"A": [9, 7, 5]}),
        ("seed,A\n0,9\n1,7\n,8\n", "--row line4=ignore", {"A": [9, 7]}),
        ("A,B\n9,1\n7,2\n2,9\n6,4\n", "--row line5=ignore", {"A": [9, 7, 2], "B": [1, 2, 9]}),
        ("A,B\n9,1\n7,2\n2,9\n6,4\n", "--row line5=run", {"A": [9, 7, 2, 6], "B": [1, 2, 9, 4]}),
        ("seed,A\n0,9\n1,7\n0,1\n1,3\n", "--column seed=ignore", {"A": [9, 7, 1, 3]}),
        ("mean,max\n9,1\n", "--across arms", {"mean": [9], "max": [1]}),
        ("algo,1000,2000\nA,1,9\n", "--across seeds", {"A": [1, 9]}),
        ("problem,A,B\nX,9,1\n", "--column problem=task", {"A": [9], "B": [1]}),
        (
            "arm,lr,seed,step,score\nA,.5,0,1,0\nA,.5,0,3,9\nA,.1,0,2,0\nA,.1,0,4,1\n",
            "--where lr=.5",
            {"A": [9]},
        ),
        ("32,64\n9,1\n7,3\n", "--header 1", {"32": [9, 7], "64": [1, 3]}),
        ("A,9\nA,7\nB,1\n", "--header 0", {"A": [9, 7], "B": [1]}),
        ("A;B\n1,234;5\n", "--decimal point", {"A": [1234], "B": [5]}),
        (
            "Versuch,A,B\n1,9,1\n2,7,5\n3,2,3\n",
            "--column Versuch=seed",
            {"A": [9, 7, 2], "B": [1, 5, 3]},
        ),
        ("seed,train_return,eval_return\n0,9,1\n", "--column train_return=score", {"t": [9]}),
        (
            "Epoch,AverageEpRet,LossPi,Foo\n0,1,2,3\n1,9,2,4\n",
            "--column AverageEpRet=score",
            {"t": [9]},
        ),
        ("A,B,Mean\n9,1,5\n", "--across arms", {"A": [9], "B": [1], "Mean": [5]}),
        ("A mean,A std\n9,1\n", "--across arms", {"A mean": [9], "A std": [1]}),
        ("algo,X,Y\nA,9,1\n", "--across seeds", {"A": [9, 1]}),
        (
            "arm,seed,tick,score\n" + "".join(f"A,0,{n},{n * n}\n" for n in range(6)),
            "--column tick=step",
            {"A": [25]},
        ),
        ("arm,speed,height\nA,1,2\n", "--column height=score", {"A": [2]}),
        ("arm,score\nA,1\n,2\n", "--row line3=ignore", {"A": [1]}),
        ("A\n1\noops\n3\n", "--row line3=ignore", {"A": [1, 3]}),
        ("arm,score,\nA,9,x\nA,7,y\n", "--column 3=ignore", {"A": [9, 7]}),
    ],
)
def test_a_doubt_is_refused_with_an_option_that_settles_it(tmp_path, text, option, expected):
    file = write(tmp_path / "t.csv", text)
    with pytest.raises(InputError, match=re.escape(option)):
        scores(file)
    flag, value = shlex.split(option)
    assert scores(file, **{flag[2:]: int(value) if value.isdecimal() else value}) == expected


def test_columns_may_be_tasks_and_a_misspelt_option_is_refused(tmp_path):
    file = write(tmp_path / "t.csv", "algo,X,Y\nA,9,1\nA,7,3\n")
    assert scores(file, across="tasks") == {"A on X": [9, 7], "A on Y": [1, 3]}
    with pytest.raises(InputError, match="fits no file; did you mean 'algo'"):
        scores(file, across="tasks", column="algoo=arm")
    with pytest.raises(InputError, match="did you mean 'score'"):
        scores(file, column="X=scores")


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        ("arm,seed,score\nA,0,9\nA,1,7\nA,2,NaN\n", "A's seed 2"),
        ("arm,score\nA,\nA,9\nA,7\n", "A's line 2"),
        ("A\n9\n7\nNA\n", "A's line 4"),
    ],
)
def test_a_missing_score_is_named_wherever_it_stands(tmp_path, text, lacking):
    file = write(tmp_path / "t.csv", text)
    assert scores(file) == {"A": [9, 7]}
    assert lacking in read(file).notes[0]


def test_equal_scores_are_not_copies(tmp_path):
    for name in ("a/seed0/score.txt", "a/seed1/score.txt"):
        write(tmp_path / name, "500\n")
    for name in ("b.txt", "c.txt"):
        write(tmp_path / name, "500\n0\n")
    assert scores(tmp_path) == {"b": [500, 0], "c": [500, 0], "a": [500, 500]}


def chart(path, curves):
    header = ["env_step"] + [name + end for name in curves for end in ("", "__MIN", "__MAX")]
    rows = [
        [1000 * (step + 1), *(cell for curve in curves.values() for cell in curve[step])]
        for step in range(2)
    ]
    return write(path, "\n".join(",".join(f'"{c}"' for c in row) for row in [header, *rows]))


def test_a_wandb_chart_is_curves(tmp_path):
    grouped = {
        "Group: A - return": [(1, 0, 2), (9, 8, 10)],
        "B - return": [(7, 7, 7), ("", "", "")],
    }
    reading = read(chart(tmp_path / "t.csv", grouped))
    assert [(run.arm, run.score) for run in reading.runs] == [("A", 9), ("B", 7)]
    assert reading.runs[0].tables["validation"].to_numpy().tolist() == [[1000, 1], [2000, 9]]
    assert "each curve of A is a mean" in reading.notes[0]
    assert "different steps, from 1000 to 2000" in reading.notes[1]


def test_a_wandb_chart_of_runs_gives_seeds_and_needs_one_metric(tmp_path):
    values = {"A_s0 - _step": 5, "A_s0 - return": 9, "A_s1 - return": 7, "A_s1 - loss": 1}
    file = chart(tmp_path / "t.csv", {name: [[value] * 3] * 2 for name, value in values.items()})
    with pytest.raises(InputError, match="--column return=score"):
        scores(file)
    assert scores(file, column="return=score") == {"A": [9, 7]}


def test_runs_of_one_name_all_count_and_a_metric_keeps_its_name(tmp_path):
    header = ",".join(f"A - generation{end}" for end in ("", "__MIN", "__MAX"))
    reading = read(write(tmp_path / "t.csv", f"Step,{header},{header}\n1,9,9,9,7,7,7\n"))
    assert [(r.arm, r.score, r.metric) for r in reading.runs] == [
        ("A", 9, "generation"),
        ("A", 7, "generation"),
    ]


def test_a_wandb_charts_axis_may_stand_anywhere_beside_added_columns(tmp_path):
    text = "A - return__MAX,A - return,Notes,Step,mine\n9,9,x,10,7\n4,4,,20,3\n"
    with pytest.raises(InputError, match="--column mine=ignore"):
        scores(file := write(tmp_path / "t.csv", text))
    assert scores(file, column="mine=ignore") == {"A": [4]}


@pytest.mark.parametrize(
    "text",
    [
        "Step,A - r,A - r__MAX\n1,3,3\n2,4,4\n,9,9\n",
        "arm,seed,step,score\nA,0,1,3\nA,0,2,4\nA,0,,9",
    ],
)
def test_a_score_without_a_step_is_a_doubt(tmp_path, text):
    with pytest.raises(InputError, match="--row line4=ignore"):
        scores(file := write(tmp_path / "t.csv", text))
    assert scores(file, row="line4=ignore") == {"A": [4]}


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.ods", b"PK\3\4"), ("t.json", "[1, 2, 3]"), ("t.dat", b"\0\1"), ("t.txt", '{"A": [1]}')],
)
def test_an_unsupported_format_is_called_that(tmp_path, name, content):
    with pytest.raises(InputError, match="unsupported format"):
        scores(write(tmp_path / name, content))


@pytest.mark.parametrize("episodes", [1, 5])
def test_too_many_runs_are_refused_before_the_rest_is_read(tmp_path, episodes):
    rows = "".join(f"A,{n // episodes},1.5\n" for n in range(5 * score_tables.FIRST_ROWS))
    with pytest.raises(InputError, match="limit is 10,000"):
        scores(write(tmp_path / "t.csv", f"arm,seed,score\n{rows}".encode() + b"\xff"))


def test_a_table_longer_than_its_first_reading_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(score_tables, "FIRST_ROWS", 3)
    rows = "".join(f"{arm},{n},{n}\n" for arm in "AB" for n in range(5))
    file = write(tmp_path / "t.csv", f"arm,episode,score\n{rows}")
    assert scores(file) == {"A": [2], "B": [2]}
    assert scores(file, where="arm=B", last=2) == {"B": [3.5]}
