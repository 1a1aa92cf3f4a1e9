"""Options that only the commands for comparing models take."""

import click

from pipeline.cli.options import COUNT, SEED, choice, dataset, precision, together

extracted = dataset(help="[default: the last extracted]")
features = click.option(
    "--features", multiple=True, metavar="NAME|FILE",
    help="An extractor, or your own table or network; repeat for several, or join as A+B.",
)  # fmt: skip

PROTOCOL = ("split", "test_share", "seed")
protocol = together(
    click.option(
        "--split", type=choice("grouped", "random"),
        help="random is the papers' split, which can leak. [default: grouped]",
    ),
    click.option("--test-share", type=float, help="0.2 is 80:20, 0.3 is 70:30. [default: 0.1]"),
    click.option("--seed", type=SEED, help="For the split and all training. [default: 0]"),
)  # fmt: skip

FROZEN = (
    "crop", "equalise", "standardise", "weights", "start", "disc_weights", "scaling", "clinical",
    "precision", "int8",
)  # fmt: skip
frozen = together(
    click.option("--crop", type=choice("disc", "none"), help="Crop before a deep extractor."),
    click.option("--equalise/--no-equalise", default=None, help="Equalise the histogram."),
    click.option("--standardise", is_flag=True, help="Give every image the same colours."),
    click.option("--start", type=click.Path(exists=True, file_okay=False),
                 help="A folder from `pretrain`, to go on from."),
    click.option("--weights", type=click.Path(exists=True, file_okay=False),
                 help="A folder of pretrained weights, instead of the hub."),
    click.option("--disc-weights", metavar="NAME|FOLDER",
                 help="The bundle that finds the disc: its name, or a folder from `retrain`."),
    click.option("--scaling", type=choice("imagenet", "unit", "symmetric", "none"),
                 help="What your own network expects. [default: imagenet for ONNX, else none]"),
    click.option("--clinical", multiple=True, metavar="HEADER",
                 help="A column for `clinical`. [default: those of numbers, and the sex]"),
    precision,
    click.option("--int8", is_flag=True, help="Run a convolutional network faster, less exactly."),
)  # fmt: skip
RECIPE = (*FROZEN, "epochs", "batch_size", "learning_rate", "grid", "all_layers", "progressive")
recipe = together(
    frozen,
    click.option("--epochs", type=click.IntRange(min=0), help="Train this long; 0 is frozen."),
    click.option("--batch-size", type=COUNT, help="The images in a step of training."),
    click.option("--learning-rate", type=click.FloatRange(min=0, min_open=True),
                 help="The highest rate of the schedule."),
    click.option("--grid", is_flag=True, help="Try nine batch sizes and learning rates."),
    click.option("--all-layers", is_flag=True, help="Fine-tune the early layers too."),
    click.option("--progressive", is_flag=True, help="Train InceptionV3 on growing images."),
)  # fmt: skip

balance = click.option(
    "--balance", type=choice("smote-tomek", "none"), help="What to do about uneven classes."
)
train_folds = click.option(
    "--train-folds", is_flag=True, help="Train each trained extractor again for each fold."
)
COMPARISON = ("ensemble", "balance", "tune", "folds", "repeats", "train_folds")
comparison = together(
    click.option("--ensemble", type=choice("sle", "dle"), help="[default: both]"),
    balance,
    click.option("--tune", is_flag=True, help="Choose each classifier's settings in the folds."),
    click.option(
        "--folds", type=COUNT, help="1 is the validation split. [default: 5, or 3 for a tiny set]"
    ),
    click.option(
        "--repeats", type=COUNT, help="Of the folds. [default: 1 to 3, by the set's size]"
    ),
    train_folds,
)
by = click.option(
    "--by", multiple=True, metavar="HEADER[:CUTS]",
    help="Give results by this column of the sheet, such as camera or age:50,65.",
)  # fmt: skip
no_baselines = click.option(
    "--no-baselines", is_flag=True, help="Do not score the images with the screening model."
)
