from .clusters import Clusters as Clusters, clusters_of as clusters_of, labels_of as labels_of
from .horowitz import SmoothedFit as SmoothedFit, smoothed_maximum_score as smoothed_maximum_score
from .hypotheses import HypothesisTest as HypothesisTest, Ratio as Ratio
from .intervals import (
    Intervals as Intervals,
    check_share as check_share,
    parse_hypothesis as parse_hypothesis,
)
from .methods import check_request as check_request, conf_int as conf_int
from .sample import observations as observations, own_weights as own_weights
from .splitting import SplitInference as SplitInference, split_conf_int as split_conf_int
from .stored import load_fit as load_fit, load_intervals as load_intervals
from .welfare import (
    Welfare as Welfare,
    check_welfare_request as check_welfare_request,
    welfare_of as welfare_of,
)
