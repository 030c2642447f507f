#define ASCENDC_CUBE_ONLY
#include "allreduce.h"

#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

namespace {

constexpr uint16_t TILE_IS_READY = 8;  // a cross-core flag
constexpr HcclServerConfig FIRST_AIV{CoreType::ON_AIV, 0};

using HalfMatrix = MatmulType<TPosition::GM, CubeFormat::ND, half>;

__aicore__ inline GlobalTensor<half> Halves(GM_ADDR address) {
    GlobalTensor<half> halves;
    halves.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(address));
    return halves;
}

__aicore__ inline void Multiply(const AllReduceBuffers& gm, const AllReduceTiling& tiling) {
    const TCubeTiling& shape = tiling.tile;
    const int32_t across = CeilDivision(shape.N, shape.singleCoreN);
    const int32_t parts = CeilDivision(shape.M, shape.singleCoreM) * across;
    Matmul<HalfMatrix, HalfMatrix, HalfMatrix> matmul;
    matmul.Init(&shape, GetTPipePtr());
    for (int64_t tile = 0; tile < tiling.tiles; tile++) {
        for (int64_t part = GetBlockIdx(); part < parts; part += GetBlockNum()) {
            const int64_t top = part / across * shape.singleCoreM;
            const int64_t left = part % across * shape.singleCoreN;
            const int64_t row = tile * shape.M + top;
            matmul.SetTail(static_cast<int>(min(shape.singleCoreM, shape.M - top)),
                           static_cast<int>(min(shape.singleCoreN, shape.N - left)));
            matmul.SetTensorA(Halves(gm.a)[row * shape.Ka]);
            matmul.SetTensorB(Halves(gm.b)[left]);
            matmul.IterateAll(Halves(gm.product)[row * shape.N + left]);
        }
        CrossCoreSetFlag<2, PIPE_FIX>(TILE_IS_READY);
    }
    matmul.End();
}

// Adds the residual to one row of y at a time.
class Epilogue {
public:
    __aicore__ Epilogue(const AllReduceBuffers& gm, uint32_t width)
        : y_(Halves(gm.y)), residual_(Halves(gm.residual)), width_(width) {
        GetTPipePtr()->InitBuffer(inputs_, 2, sizeof(half) * 2 * width);
        GetTPipePtr()->InitBuffer(outputs_, 2, sizeof(half) * width);
    }

    __aicore__ void AddResidual(int64_t row) {
        LocalTensor<half> input = inputs_.AllocTensor<half>();
        DataCopy(input, y_[row * width_], width_);
        DataCopy(input[width_], residual_[row * width_], width_);
        inputs_.EnQue(input);

        input = inputs_.DeQue<half>();
        LocalTensor<half> output = outputs_.AllocTensor<half>();
        Add(output, input, input[width_], width_);
        outputs_.EnQue(output);
        inputs_.FreeTensor(input);

        output = outputs_.DeQue<half>();
        DataCopy(y_[row * width_], output, width_);
        outputs_.FreeTensor(output);
    }

private:
    GlobalTensor<half> y_, residual_;
    uint32_t width_;
    TQue<TPosition::VECIN, 1> inputs_;
    TQue<TPosition::VECOUT, 1> outputs_;
};

__aicore__ inline void Communicate(const AllReduceBuffers& gm, const AllReduceTiling& tiling) {
    const int64_t rows = tiling.tile.M, aivs = GetBlockNum() * GetTaskRatio();
    Hccl<HCCL_SERVER_TYPE_AICPU, FIRST_AIV> hccl;
    hccl.InitV2(GetHcclContext<0>(), &tiling.init);
    hccl.SetCcTilingV2(offsetof(AllReduceTiling, allReduce));
    const HcclHandle sums = hccl.AllReduce(gm.product, gm.y, rows * tiling.tile.N,
                                           HCCL_DATA_TYPE_FP16, HCCL_REDUCE_SUM, tiling.tiles);
    for (int64_t tile = 0; tile < tiling.tiles; tile++) {
        CrossCoreWaitFlag(TILE_IS_READY);
        SyncAll();  // the flag speaks only for this block's cube core
        hccl.Commit(sums);
    }

    Epilogue epilogue(gm, tiling.tile.N);
    for (int64_t tile = 0; tile < tiling.tiles; tile++) {
        hccl.Wait(sums);
        for (int64_t row = GetBlockIdx(); row < rows; row += aivs)
            epilogue.AddResidual(tile * rows + row);
    }
    SyncAll();  // Finalize zeroes the counters that the other cores' Waits read
    hccl.Finalize();
}

}  // namespace

extern "C" __global__ __aicore__ void matmul_allreduce(AllReduceBuffers gm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    REGISTER_TILING_DEFAULT(AllReduceTiling);
    GET_TILING_DATA(tiling, gm.tiling);
    TPipe pipe;
    if ASCEND_IS_AIC {
        Multiply(gm, tiling);
    } else {
        Communicate(gm, tiling);
    }
}

void LaunchMatmulAllReduce(uint32_t blocks, void* stream, const AllReduceBuffers& buffers) {
    matmul_allreduce<<<blocks, nullptr, stream>>>(buffers);
}
