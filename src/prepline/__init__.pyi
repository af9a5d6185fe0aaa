# The public names. The package reads this file to know where each one lives.
from .analysis.ablation import Ablation as Ablation, ablate as ablate
from .analysis.automatic import auto as auto
from .analysis.comparison import Comparison as Comparison, compare as compare
from .analysis.drift import Balance as Balance, balance as balance
from .analysis.integration import integrate as integrate
from .analysis.splitting import split as split
from .errors import PreplineError as PreplineError, PreplineWarning as PreplineWarning, Rejected as Rejected
from .fitting.recipe import Recipe as Recipe
from .preprocessor import Preprocessor as Preprocessor, load as load
from .program import Expr as Expr
from .report.page import profile as profile
from .steps.aggregation import Aggregate as Aggregate
from .steps.base import Step as Step
from .steps.binning import Bin as Bin
from .steps.casting import Cast as Cast
from .steps.clipping import Clip as Clip, Winsorize as Winsorize
from .steps.column import ColumnStep as ColumnStep
from .steps.conditions import Check as Check, Fill as Fill
from .steps.crosses import Cross as Cross
from .steps.dates import Cyclic as Cyclic, DateParts as DateParts, Elapsed as Elapsed
from .steps.duplicates import DropDuplicates as DropDuplicates
from .steps.encoding import OneHot as OneHot, Ordinal as Ordinal
from .steps.expansion import Interact as Interact, Polynomial as Polynomial, Spline as Spline
from .steps.extraction import Pca as Pca, Svd as Svd
from .steps.formula import col as col, where as where
from .steps.frequency import CountEncode as CountEncode, PoolRare as PoolRare
from .steps.gaps import DropMissingColumns as DropMissingColumns, MissingIndicator as MissingIndicator
from .steps.hashing import Hash as Hash
from .steps.images import EmbedImage as EmbedImage, Pixels as Pixels, Tiles as Tiles
from .steps.imputation import Impute as Impute
from .steps.joining import Join as Join
from .steps.lists import ListStats as ListStats, MultiHot as MultiHot, Unpack as Unpack
from .steps.missing import DropMissingRows as DropMissingRows, MarkMissing as MarkMissing
from .steps.neighbor_imputation import ImputeNeighbors as ImputeNeighbors
from .steps.neural import Autoencoder as Autoencoder, EmbedCategory as EmbedCategory
from .steps.normalizing import BestNormal as BestNormal
from .steps.outliers import Outliers as Outliers
from .steps.parsing import ParseDate as ParseDate, ParseNumber as ParseNumber
from .steps.patterns import Extract as Extract
from .steps.powers import BoxCox as BoxCox, Log as Log, Power as Power, YeoJohnson as YeoJohnson
from .steps.ranks import Quantile as Quantile
from .steps.redundancy import DropConstant as DropConstant, DropCorrelated as DropCorrelated
from .steps.rowwise import NormalizeRows as NormalizeRows, StandardizeRows as StandardizeRows
from .steps.sampling import (
    Bootstrap as Bootstrap,
    Oversample as Oversample,
    Sample as Sample,
    Undersample as Undersample,
)
from .steps.scaling import (
    Center as Center,
    MaxAbsScale as MaxAbsScale,
    Rescale as Rescale,
    RobustScale as RobustScale,
    Standardize as Standardize,
)
from .steps.scoring import SelectByScore as SelectByScore
from .steps.searching import SelectByModel as SelectByModel, SelectBySearch as SelectBySearch
from .steps.selectors import (
    categorical as categorical,
    everything as everything,
    indicators as indicators,
    lists as lists,
    matches as matches,
    numeric as numeric,
    temporal as temporal,
)
from .steps.shaping import Derive as Derive, Drop as Drop, Keep as Keep, Rename as Rename
from .steps.smote import Smote as Smote
from .steps.spelling import CleanCategories as CleanCategories
from .steps.target_encoding import TargetEncode as TargetEncode, WeightOfEvidence as WeightOfEvidence
from .steps.text_embedding import EmbedText as EmbedText
from .steps.thresholds import Binarize as Binarize, CheckRange as CheckRange
from .steps.units import ConvertUnits as ConvertUnits
from .steps.words import BagOfWords as BagOfWords, TextStats as TextStats, TokenSequence as TokenSequence
from .tables.files import read_table as read_table, write_table as write_table
