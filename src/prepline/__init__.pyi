# The public names. The package reads this file to know where each one lives.
from .automatic import auto as auto
from .drift.monitor import Monitor as Monitor
from .drift.result import Drift as Drift
from .errors import PreplineError as PreplineError, PreplineWarning as PreplineWarning, Rejected as Rejected
from .evaluation.ablation import Ablation as Ablation, ablate as ablate
from .evaluation.balance import Balance as Balance, balance as balance
from .evaluation.changes import Diff as Diff, diff as diff
from .evaluation.comparison import Comparison as Comparison, compare as compare
from .evaluation.integration import integrate as integrate
from .evaluation.splitting import split as split
from .fitting.recipe import Recipe as Recipe
from .preprocessor import Preprocessor as Preprocessor, Scorer as Scorer, load as load
from .program import Expr as Expr
from .report.page import profile as profile
from .steps.base import Step as Step
from .steps.categories.aggregation import Aggregate as Aggregate
from .steps.categories.crosses import Cross as Cross
from .steps.categories.encoding import OneHot as OneHot, Ordinal as Ordinal
from .steps.categories.frequency import CountEncode as CountEncode, PoolRare as PoolRare
from .steps.categories.hashing import Hash as Hash
from .steps.categories.lists import ListStats as ListStats, MultiHot as MultiHot, Unpack as Unpack
from .steps.categories.native import NativeCategories as NativeCategories
from .steps.categories.target_encoding import (
    TargetEncode as TargetEncode,
    WeightOfEvidence as WeightOfEvidence,
)
from .steps.cleaning.casting import Cast as Cast
from .steps.cleaning.conditions import Check as Check, Fill as Fill
from .steps.cleaning.duplicates import DropDuplicates as DropDuplicates
from .steps.cleaning.joining import Join as Join
from .steps.cleaning.parsing import ParseDate as ParseDate, ParseNumber as ParseNumber
from .steps.cleaning.patterns import Extract as Extract
from .steps.cleaning.shaping import Derive as Derive, Drop as Drop, Keep as Keep, Rename as Rename
from .steps.cleaning.spelling import CleanCategories as CleanCategories
from .steps.cleaning.units import ConvertUnits as ConvertUnits
from .steps.column import ColumnStep as ColumnStep
from .steps.dates.parts import Cyclic as Cyclic, DateParts as DateParts, Elapsed as Elapsed
from .steps.formulas.formula import col as col, where as where
from .steps.history.events import Events as Events
from .steps.history.windows import Lag as Lag, Latest as Latest, Window as Window
from .steps.missing_values.gaps import (
    DropMissingColumns as DropMissingColumns,
    MissingIndicator as MissingIndicator,
)
from .steps.missing_values.imputation import Impute as Impute
from .steps.missing_values.marking import DropMissingRows as DropMissingRows, MarkMissing as MarkMissing
from .steps.missing_values.neighbor_imputation import ImputeNeighbors as ImputeNeighbors
from .steps.numbers.binning import Bin as Bin
from .steps.numbers.expansion import Interact as Interact, Polynomial as Polynomial, Spline as Spline
from .steps.numbers.normalizing import BestNormal as BestNormal
from .steps.numbers.powers import BoxCox as BoxCox, Log as Log, Power as Power, YeoJohnson as YeoJohnson
from .steps.numbers.ranks import Quantile as Quantile
from .steps.numbers.rowwise import NormalizeRows as NormalizeRows, StandardizeRows as StandardizeRows
from .steps.numbers.scaling import (
    Center as Center,
    MaxAbsScale as MaxAbsScale,
    Rescale as Rescale,
    RobustScale as RobustScale,
    Standardize as Standardize,
)
from .steps.numbers.thresholds import Binarize as Binarize, CheckRange as CheckRange
from .steps.outliers.clipping import Clip as Clip, Winsorize as Winsorize
from .steps.outliers.detection import Outliers as Outliers
from .steps.sampling.resampling import (
    Bootstrap as Bootstrap,
    Oversample as Oversample,
    Sample as Sample,
    Undersample as Undersample,
)
from .steps.sampling.smote import Smote as Smote
from .steps.selection.extraction import Pca as Pca, Svd as Svd
from .steps.selection.redundancy import DropConstant as DropConstant, DropCorrelated as DropCorrelated
from .steps.selection.scoring import SelectByScore as SelectByScore
from .steps.selection.searching import SelectByModel as SelectByModel, SelectBySearch as SelectBySearch
from .steps.selectors import (
    categorical as categorical,
    everything as everything,
    indicators as indicators,
    lists as lists,
    matches as matches,
    numeric as numeric,
    temporal as temporal,
)
from .steps.text_and_images.images import EmbedImage as EmbedImage, Pixels as Pixels, Tiles as Tiles
from .steps.text_and_images.neural import Autoencoder as Autoencoder, EmbedCategory as EmbedCategory
from .steps.text_and_images.text_embedding import EmbedText as EmbedText
from .steps.text_and_images.words import (
    BagOfWords as BagOfWords,
    TextStats as TextStats,
    TokenSequence as TokenSequence,
)
from .tables.files import read_table as read_table, write_table as write_table
