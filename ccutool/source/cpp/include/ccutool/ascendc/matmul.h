// Matmul, on a cube core and as a vector core's client. matmul_choice.h says which `Matmul` is.
#pragma once
#include "matmul_config.h"
#include "matmul_runtime.h"
#include "queues.h"

// A call that compiles, and stops the run if it is reached.
#define CCUTOOL_LEFT_OUT(Name)               \
    template <auto..., class... Args>        \
    void Name(const Args&...) {              \
        ccutool::cores::not_modelled(#Name); \
    }

namespace ccutool::cores {

template <bool IS_CLIENT, class A, class B, class C, class Bias, const auto& CONFIG,
          class Callbacks, bool HAS_PLAIN_POLICY>
class MatmulObject {
    template <class T>
    using Global = AscendC::GlobalTensor<T>;
    template <class T>
    using InUb = AscendC::LocalTensor<T>;
    using Out = typename C::T;

public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;

    ~MatmulObject() { forget_matmul(state_); }

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr) {
        if constexpr (std::is_same_v<decltype(CONFIG), const MatmulApiStaticTiling&>) {
            if (!tiling) return take_shape(CONFIG);
        }
        if (tiling) take_shape(*tiling);
    }
    void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) {
        state_.m = m;
        state_.n = n;
        state_.ka = ka;
        state_.kb = kb;
        state_.kc = kc;
    }
    void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) {
        if (m != -1) state_.single_m = m;
        if (n != -1) state_.single_n = n;
        if (k != -1) state_.single_k = k;
    }

    void SetTensorA(const Global<typename A::T>& matrix, bool isTransposed = false) {
        set(state_.a, matrix.address_, isTransposed);
    }
    void SetTensorB(const Global<typename B::T>& matrix, bool isTransposed = false) {
        set(state_.b, matrix.address_, isTransposed);
    }
    void SetBias(const Global<typename Bias::T>& row) { set(state_.bias, row.address_, false); }
    void DisableBias() { state_.bias.is_set = false; }
    void ClearBias() { DisableBias(); }

    template <bool sync = true>
    bool Iterate(bool enPartialSum = false) {
        require_modelled();
        return iterate(state_, !sync, enPartialSum);
    }
    template <bool sync = true>
    void GetTensorC(const Global<Out>& to, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        take_block(state_, {true, false, bytes(to), {}, enAtomic, enSequentialWrite}, sync);
    }
    template <bool sync = true, bool doPad = false>
    void GetTensorC(const InUb<Out>& to, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    uint32_t = 0, uint32_t = 0, uint32_t = 0, uint32_t = 0) {
        if (doPad) not_modelled("GetTensorC with doPad");
        take_block(state_, {false, true, nullptr, to.at(), enAtomic, enSequentialWrite}, true);
    }
    template <bool sync = true>
    void GetTensorC(const Global<Out>& to, const InUb<Out>& also, uint8_t enAtomic = 0,
                    bool enSequentialWrite = false) {
        take_block(state_, {true, true, bytes(to), also.at(), enAtomic, enSequentialWrite}, true);
    }
    template <bool sync = true>
    Global<Out> GetTensorC(uint8_t = 0, bool = false) {
        not_modelled("a GetTensorC that returns a part of the workspace");
    }

    template <bool sync = true>
    void IterateAll(const Global<Out>& to, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    bool waitIterateAll = false, bool fakeMsg = false) {
        require_modelled();
        if (fakeMsg) not_modelled("IterateAll with fakeMsg");
        iterate_all(state_, {true, false, bytes(to), {}, enAtomic, enSequentialWrite}, sync,
                    waitIterateAll);
    }
    template <bool sync = true>
    void IterateAll(const InUb<Out>& to, uint8_t enAtomic = 0) {
        require_modelled();
        iterate_all(state_, {false, true, nullptr, to.at(), enAtomic}, true, false);
    }
    void WaitIterateAll() { wait_for_product(state_); }
    void End() { end_matmul(state_); }

    void SetSubBlockIdx(uint8_t) {}
    uint8_t GetSubBlockIdx() const { return 0; }
    void SetHF32(bool = false, int32_t = 0) {}
    template <class... Args>
    void SetWorkspace(const Args&...) {}
    void SetLocalWorkspace(const InUb<uint8_t>&) {}
    void SetUserDefInfo(uint64_t) {}
    template <class T>
    void SetSelfDefineData(T) {}

    template <class T>
    void SetTensorA(const InUb<T>&, bool = false) {
        not_modelled("SetTensorA with a matrix in L1 or UB");
    }
    template <class T>
    void SetTensorB(const InUb<T>&, bool = false) {
        not_modelled("SetTensorB with a matrix in L1 or UB");
    }
    template <class T>
    void SetBias(const InUb<T>&) {
        not_modelled("SetBias with a row in L1 or UB");
    }
    CCUTOOL_LEFT_OUT(SetQuantScalar)
    CCUTOOL_LEFT_OUT(SetQuantVector)
    CCUTOOL_LEFT_OUT(SetAntiQuantScalar)
    CCUTOOL_LEFT_OUT(SetAntiQuantVector)
    CCUTOOL_LEFT_OUT(SetTensorScaleA)
    CCUTOOL_LEFT_OUT(SetTensorScaleB)
    CCUTOOL_LEFT_OUT(SetSparseIndex)
    CCUTOOL_LEFT_OUT(SetBatchNum)
    CCUTOOL_LEFT_OUT(IterateBatch)
    CCUTOOL_LEFT_OUT(IterateNBatch)
    CCUTOOL_LEFT_OUT(WaitIterateBatch)
    CCUTOOL_LEFT_OUT(GetBatchTensorC)
    CCUTOOL_LEFT_OUT(AsyncGetTensorC)
    CCUTOOL_LEFT_OUT(WaitGetTensorC)

    // This is ccutool's own.
    void serve() { serve_matmul(state_); }

private:
    template <class Type>
    static constexpr Matrix matrix_of() {
        return {ELEMENT<typename Type::T>, Type::format == CubeFormat::NZ, Type::isTrans};
    }
    template <class Type>
    static constexpr bool is_plain_input() {
        return Type::format == CubeFormat::ND || Type::format == CubeFormat::NZ ||
               Type::format == CubeFormat::VECTOR;
    }
    static uint8_t* bytes(const Global<Out>& tensor) {
        return reinterpret_cast<uint8_t*>(tensor.address_);
    }

    // Refuses each option that changes the result or the ordering.
    static void require_modelled() {
        constexpr MatmulConfig GIVEN = AscendC::ToMatmulConfig(CONFIG);
        if (!is_plain_input<A>() || !is_plain_input<B>())
            not_modelled("a Matmul input in a format other than ND and NZ");
        if (C::format != CubeFormat::ND && C::format != CubeFormat::ND_ALIGN)
            not_modelled("a Matmul output in a format other than ND, such as NZ");
        if (A::ibShare && B::ibShare)
            not_modelled("a Matmul whose operands two cores share (IBSHARE)");
        if (!Callbacks::IS_EMPTY) not_modelled("a MatmulCallBackFunc");
        if (!HAS_PLAIN_POLICY) not_modelled("a MatmulPolicy other than the default");
        if (GIVEN.enableRelu) not_modelled("a MatmulConfig with enableRelu");
        if (GIVEN.enableMixDualMaster) not_modelled("a MatmulConfig with enableMixDualMaster");
        if (GIVEN.intraBlockPartSum) not_modelled("a MatmulConfig with intraBlockPartSum");
        if (GIVEN.isPartialOutput) not_modelled("a MatmulConfig with isPartialOutput");
    }

    template <class Tiling>
    void take_shape(const Tiling& tiling) {
        SetOrgShape(tiling.M, tiling.N, tiling.Ka, tiling.Kb);
        SetTail(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK);
        state_.base_m = tiling.baseM;
        state_.base_n = tiling.baseN;
        state_.iterate_order = tiling.iterateOrder;
        state_.is_initialised = true;
    }
    void set(Matrix& matrix, const void* address, bool is_transposed) {
        matrix.address = static_cast<const uint8_t*>(address);
        matrix.is_set = true;
        matrix.is_transposed = is_transposed;
        state_.next_block = 0;
    }

    MatmulState state_{IS_CLIENT,      matrix_of<A>(),
                       matrix_of<B>(), {ELEMENT<typename Bias::T>},
                       ELEMENT<Out>,   C::format == CubeFormat::ND_ALIGN};
};

// Takes objects, each of which may be followed by its tiling.
template <class Object, class... Rest>
void register_matmuls(Object& object, Rest&&... rest);

template <class Object, class Next, class... Rest>
void register_after(Object& object, Next&& next, Rest&&... rest) {
    if constexpr (!std::is_convertible_v<Next, const TCubeTiling*>) {
        register_matmuls(next, rest...);
    } else {
        object.Init(next);
        if constexpr (sizeof...(Rest) > 0) register_matmuls(rest...);
    }
}

template <class Object, class... Rest>
void register_matmuls(Object& object, Rest&&... rest) {
    object.serve();
    if constexpr (sizeof...(Rest) > 0) register_after(object, rest...);
}

template <class Policy>
constexpr bool IS_PLAIN_POLICY = false;
template <const auto& config, class... Types>
constexpr bool IS_PLAIN_POLICY<AscendC::Impl::Detail::MatmulPolicy<config, Types...>> = true;

}  // namespace ccutool::cores

#define CCUTOOL_MATMUL_PARAMETERS                                             \
    class A, class B, class C, class Bias = C, const auto& config = CFG_NORM, \
                                     class Callbacks = MatmulCallBackFunc<>,  \
                                     template <const auto&, class...>         \
                                     class Policy = Impl::Detail::MatmulPolicy
#define CCUTOOL_MATMUL_OBJECT(IS_CLIENT)             \
    ccutool::cores::MatmulObject<                    \
        IS_CLIENT, A, B, C, Bias, config, Callbacks, \
        ccutool::cores::IS_PLAIN_POLICY<Policy<CFG_NORM, void, A, B, C, Bias>>>

namespace AscendC {

template <CCUTOOL_MATMUL_PARAMETERS>
class MatmulImpl : public CCUTOOL_MATMUL_OBJECT(false) {};

template <CCUTOOL_MATMUL_PARAMETERS>
class MatmulClient : public CCUTOOL_MATMUL_OBJECT(true) {};

}  // namespace AscendC

namespace matmul = AscendC;
