"""What a kernel's name says: its operator, and whether that communicates."""

import re
from functools import lru_cache

# The graph compiler numbers its nodes: `-1_0_1_trans_TransData_170`.
_NODE_NUMBERS = re.compile(r"(?:-?\d{1,6}_){1,4}(?:trans_|cast_)?")
_HASH_AND_REST = re.compile(r"_[0-9a-f]{16}\w*$")
# After a name in lower case, it needs a digit: `add` is hexadecimal too.
_SHORT_HASH = re.compile(r"(?:^([A-Z][^_]*)_[0-9a-f]{2,}|_(?!bf16$)(?=[a-f]*\d)[0-9a-f]{4,})$")
_CORE_SUFFIX = re.compile(r"_(?:mix_ai[cv]|_?kernel\d)$")
_TILING_KEY = re.compile(
    r"(?:_(?:nd|nz|nc\w?hw\w{0,2}|nhwc|fractal_n?z|(?:bf|fp|u?int|float|bfloat)\d{0,2}|half|bool"
    r"|high_(?:performance|precision)|normal))*_\d+$",
    re.I,
)
_COMMUNICATES = re.compile(
    r"^aiv_|MoeDistribute|All_?Reduce|All_?Gather|Reduce_?Scatter|All_?to_?All|Hc(cl|om)|Mc2"
    r"|DistributeBarrier|Dispatch|Combine|MegaMoe|AttentionToFFN|FFNToAttention|EngramFetch"
    r"|MoeUpdateExpert",
    re.I,
)
# Operators known only to compute. Any other may communicate, whatever it is called.
_COMPUTING = """
    Abs Add AddN AddLayerNorm AddRmsNorm AddRmsNormQuant ApplyAdamW ApplyRotaryPosEmb ArgMax
    ArgMaxWithValue Assign AvgPool BatchMatMul BatchNorm BiasAdd BroadcastTo Cast Concat Conv2D
    Conv3D CrossEntropyLoss Cumsum DequantSwigluQuant Div DropOutDoMask DynamicQuant Embedding
    EmbeddingDense Equal Exp Fill FlashAttentionScore FusedInferAttentionScore Gather
    GatherElements GatherNd Gelu GroupedMatmul GroupedMatmulSwigluQuant IncreFlashAttention Index
    IndexPut InplaceAddRmsNorm InplaceIndexAdd LayerNorm LightningIndexer Log LogSoftmax
    MaskedFill MaskedSelect MatMul MaxPool MlaProlog MoeFinalizeRouting MoeGatingTopK
    MoeGatingTopKSoftmax MoeInitRouting MoeTokenPermute MoeTokenUnpermute Mul NLLLoss NonZero
    OneHot Pad PagedAttention Pow PromptFlashAttention QuantBatchMatmul RealDiv ReduceMax
    ReduceMean ReduceSum Relu ReshapeAndCache RmsNorm RotaryMul RotaryPositionEmbedding Scatter
    ScatterAdd ScatterElements ScatterNd ScatterNdUpdate ScatterUpdate Select Sigmoid Slice Softmax
    Sort SparseFlashAttention Split Sqrt StridedSlice Sub SwiGlu Swish Tanh Tile TopK TransData
    Transpose Variable WeightQuantBatchMatmul ZerosLike
"""
_ONLY_COMPUTES = re.compile(rf"(?:{'|'.join(_COMPUTING.split())})(?:V\d|D|Grad|Custom)*", re.I)


@lru_cache(maxsize=1024)
def operator_of(kernel_name: str) -> str:
    """Return the name without its hash, its tiling key and its core suffix.

    >>> operator_of("ring_allreduce_kernel_ND_FP16_high_performance_10_mix_aiv")
    'ring_allreduce_kernel'
    """
    numbers = _NODE_NUMBERS.match(kernel_name)
    name = _CORE_SUFFIX.sub("", kernel_name[numbers.end() if numbers else 0 :])
    name = _TILING_KEY.sub("", _HASH_AND_REST.sub("", name))
    return _SHORT_HASH.sub(r"\1", name) or kernel_name


def communicates(operator: str) -> bool:
    return _COMMUNICATES.search(operator) is not None


def only_computes(operator: str) -> bool:
    """True if it is on the list. False says nothing: most operators are on neither list."""
    return _ONLY_COMPUTES.fullmatch(operator.replace("_", "")) is not None
