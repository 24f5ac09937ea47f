import pytest

from headpose_edge.errors import InputError
from headpose_edge.sources import table
from headpose_trainer.datasets import Photo, open_dataset, read_dataset

CLEAN = "file,subject,split,yaw,pitch\nday 1/é.jpg,ann,train,-12.5,3\nb.jpg,bo,test,40,\n"


def write(folder, text, name="labels.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN + "Total,,,27.5,3\n",
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("12.5", "12,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        "Drivers, May\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("file,subject,split,yaw", "Filename,Person,SPLIT,Yaw (°)"),
        CLEAN.replace("-12.5", "−12.5°").replace("40,", "+4e1,N/A").replace("ann", "Ann"),
        CLEAN.replace("/", "\\").replace("test", "Val"),
        CLEAN.replace("b.jpg", "# second day\nfile,subject,split,yaw,pitch\nb.jpg"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read_dataset(write(tmp_path, text)) == [
        Photo(tmp_path / "day 1" / "é.jpg", "ann", -12.5, 3),
        Photo(tmp_path / "b.jpg", "bo", 40, split="test"),
    ]


def test_only_file_and_yaw_are_required(tmp_path):
    assert read_dataset(write(tmp_path, "yaw,file\n5,a.png\n")) == [
        Photo(tmp_path / "a.png", "a.png", 5)
    ]


def test_eye_labels_are_optional_in_each_row(tmp_path):
    text = "file,yaw,Eyes Closed,eyes-hidden,eye1_x,eye1_y,eye2_x,eye2_y\n"
    text += "a,1,0.9,0,1,2,3,4\nb,1,,TRUE,,,,\nc,1,0,,,,,\n"
    assert [
        (p.eyes_closed, p.eyes_hidden, p.eyes) for p in read_dataset(write(tmp_path, text))
    ] == [
        (0.9, False, (1, 2, 3, 4)),
        (None, True, None),
        (0, None, None),
    ]


def test_a_note_may_have_several_lines(tmp_path):
    text = 'file,yaw,note\na,1,"dark,\nand blurred, 2 people"\nb,2,a 5" screen\n'
    assert [photo.yaw for photo in read_dataset(write(tmp_path, text))] == [1, 2]


def test_marking_only_the_test_rows_is_enough(tmp_path):
    photos = read_dataset(write(tmp_path, "file,yaw,split\na,1,\nb,2,test\n"))
    assert [photo.split for photo in photos] == ["train", "test"]


@pytest.mark.parametrize(("listed", "stored"), [("e\u0301", "é"), ("é", "e\u0301")])
def test_an_accented_name_is_found_in_either_spelling(tmp_path, listed, stored):
    (tmp_path / f"{stored}.png").touch()
    [photo] = read_dataset(write(tmp_path, f"file,yaw\n{listed}.png,5\n"))
    assert photo.path.exists()


def test_a_narrow_box_is_made_square_and_marked_foreign(tmp_path):
    dataset = open_dataset(write(tmp_path, "file,yaw,x,y,w,h\na.png,5,30,10,60,100\n"))
    assert dataset.photos[0].box == (10, 10, 100, 100)
    assert dataset.foreign_boxes


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no header"),
        ("file,angle\na.jpg,3\n", "no header line with the columns file and yaw"),
        ("file,yaw\n", "no rows"),
        ("file,yaw,Yaw\na.jpg,1,2\n", "two columns give the yaw"),
        ("file,yaw\na.jpg,1\nb.jpg,left\n", "line 3: yaw .* not 'left'"),
        ("file,yaw\na.jpg,270\n", "line 2: yaw must be"),
        ("file,yaw\na.jpg,inf\n", "line 2: yaw must be"),
        ("file,yaw\na.jpg,\n", "line 2: no yaw"),
        ("file,yaw\na.jpg,12,5\n", "line 2: more cells"),
        ("file,yaw,pitch\na.jpg,1,2\nb.jpg,4", "line 3: the file is cut short"),
        ("file,yaw,split\na.jpg,1,tset\n", "train or test, not 'tset'"),
        ("file,yaw,x,y\na.jpg,1,2,3\n", "all of x, y, w and h"),
        ("file,yaw,x,y,w,h\na.jpg,1,.2,.2,.5,.5\n", "in pixels"),
        ("file;yaw;x;y;w;h\na.jpg;1;1,234;2;50;50\n", "ambiguous"),
        ("file;yaw;x;y;w;h\na.jpg;1,5;1.234;2;50;50\n", "ambiguous"),
        ("file,yaw,split\na,1,train\nb,2,test\nc,3,\n", "line 4: no split"),
        ("file,yaw,eyes_closed\na,1,80\n", "from 0 to 1, not '80'"),
        ("file,yaw,eye1_x\na,1,80\n", "all of eye1_x"),
        ('file,yaw,note\na,1,\nb,2,"blurred\nc,3,\n', "line 3: a quote"),
        ('file,yaw,note\na,1,"dark\nb,2,\nc,3,5"\nd,4,\n', "line 2: a quote"),
        ('file,yaw,note\n"a,1,\nb,2,\n', "line 2: a quote"),
        pytest.param('file,yaw,note\na,1,"x\n' + "b,2,\n" * 40_000, "line 2: a quote", id="long"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, text, problem):
    with pytest.raises(InputError, match=f"labels.csv.*{problem}"):
        read_dataset(write(tmp_path, text))


def test_a_manifest_past_a_limit_is_refused(tmp_path):
    path = write(tmp_path, "file,yaw\n" + "a,1\n" * (table.MAX_ROWS + 1))
    with pytest.raises(InputError, match="limit of 1,000,000 rows"):
        read_dataset(path)
    with path.open("ab") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 128 MB"):
        read_dataset(path)


def test_a_folder_stands_for_its_model_labels(tmp_path):
    path = write(tmp_path, CLEAN, "model-labels.csv")
    assert read_dataset(tmp_path) == read_dataset(path)
