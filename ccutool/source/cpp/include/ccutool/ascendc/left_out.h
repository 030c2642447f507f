// The cube's own instructions and the copies that change a format. They compile, so that a branch
// which is not taken does no harm, and stop the run if they are reached.
#pragma once
#include "tensors.h"

#define CCUTOOL_LEFT_OUT_CALL(Name)                                \
    template <class... Types, class... Args>                       \
    void Name(const Args&...) {                                    \
        ccutool::cores::not_modelled(#Name);                       \
    }                                                              \
    template <class T, const auto& config, class... Args>          \
    void Name(const Args&...) {                                    \
        ccutool::cores::not_modelled(#Name);                       \
    }                                                              \
    template <class T, class U, const auto& config, class... Args> \
    void Name(const Args&...) {                                    \
        ccutool::cores::not_modelled(#Name);                       \
    }

// Nothing reads these records, so they take any values.
#define CCUTOOL_LEFT_OUT_RECORD(Name, ...) \
    struct Name {                          \
        template <class... Args>           \
        Name(const Args&...) {}            \
        int64_t __VA_ARGS__;               \
    }

// The record's type is deduced, so that a list in braces still means DataCopyParams.
#define CCUTOOL_LEFT_OUT_COPY(Record)                                                \
    template <class To, class From, class Given>                                     \
    std::enable_if_t<std::is_same_v<Given, Record>> DataCopy(const To&, const From&, \
                                                             const Given&) {         \
        ccutool::cores::not_modelled("DataCopy with " #Record);                      \
    }

enum QuantMode_t {
    NoQuant,
    F322F16,
    F322BF16,
    DEQF16,
    VDEQF16,
    QF322B8_PRE,
    VQF322B8_PRE,
    REQ8,
    VREQ8
};

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

CCUTOOL_LEFT_OUT_RECORD(Nd2NzParams, ndNum, nValue, dValue, srcNdMatrixStride, srcDValue,
                        dstNzC0Stride, dstNzNStride, dstNzMatrixStride);
CCUTOOL_LEFT_OUT_RECORD(Nz2NdParamsFull, ndNum, nValue, dValue, srcNdMatrixStride, srcNStride,
                        dstDStride, dstNdMatrixStride);
CCUTOOL_LEFT_OUT_RECORD(DataCopyCO12DstParams, sid, nSize, mSize, dstStride, srcStride, unitFlag,
                        clipReluPre, eltWiseOp, quantPre, reluPre, channelSplit, nz2ndEn);
CCUTOOL_LEFT_OUT_RECORD(LoadData2DParams, startIndex, repeatTimes, srcStride, sid, dstGap,
                        ifTranspose, addrMode);
using LoadData2dParams = LoadData2DParams;
CCUTOOL_LEFT_OUT_RECORD(LoadData2DParamsV2, mStartPosition, kStartPosition, mStep, kStep, srcStride,
                        dstStride, ifTranspose, sid);
CCUTOOL_LEFT_OUT_RECORD(LoadData2dTransposeParams, startIndex, repeatTimes, srcStride, dstGap,
                        dstFracGap, addrMode);
template <class T>
CCUTOOL_LEFT_OUT_RECORD(LoadData3DParamsV2, padList[4], l1H, l1W, channelSize, kExtension,
                        mExtension, kStartPt, mStartPt, strideW, strideH, filterW, filterH,
                        dilationFilterW, dilationFilterH, enTranspose, enSmallK, padValue,
                        filterSizeW, filterSizeH, fMatrixCtrl);
template <class T>
CCUTOOL_LEFT_OUT_RECORD(InitConstValueParams, repeatTimes, blockNum, dstGap, initValue);
CCUTOOL_LEFT_OUT_RECORD(MmadParams, m, n, k, isBias, unitFlag, kDirectionAlign, cmatrixSource,
                        cmatrixInitVal, disableGemv);
CCUTOOL_LEFT_OUT_RECORD(FixpipeParamsV220, nSize, mSize, srcStride, dstStride, quantPre, deqScalar,
                        ndNum, srcNdStride, dstNdStride, reluEn, unitFlag, isChannelSplit);

CCUTOOL_LEFT_OUT_COPY(Nd2NzParams)
CCUTOOL_LEFT_OUT_COPY(Nz2NdParamsFull)
CCUTOOL_LEFT_OUT_COPY(DataCopyCO12DstParams)
CCUTOOL_LEFT_OUT_CALL(LoadData)
CCUTOOL_LEFT_OUT_CALL(LoadDataWithTranspose)
CCUTOOL_LEFT_OUT_CALL(InitConstValue)
CCUTOOL_LEFT_OUT_CALL(Mmad)
CCUTOOL_LEFT_OUT_CALL(Fixpipe)
CCUTOOL_LEFT_OUT_CALL(SetFixpipeNz2ndFlag)
CCUTOOL_LEFT_OUT_CALL(SetFixpipePreQuantFlag)

}  // namespace AscendC
