// CCU instances, and registering and launching their kernels.
#pragma once
#include "ccu_types.h"
#include "endpoints.h"
#include "hccl_types.h"

using HcommCcuResDescHandle = uint64_t;
enum HcommCcuResType {
    HCOMM_CCU_RES_TYPE_INVALID = -1,
    HCOMM_CCU_RES_TYPE_LOOP,
    HCOMM_CCU_RES_TYPE_CCU_BUF,
    HCOMM_CCU_RES_TYPE_VARIABLE,
    HCOMM_CCU_RES_TYPE_ADDRESS,
    HCOMM_CCU_RES_TYPE_EVENT,
    HCOMM_CCU_RES_TYPE_CCU_THREAD,
    HCOMM_CCU_RES_TYPE_INSTRUCTION
};

extern "C" {
HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count);
HcclResult HcclCommQueryAssignedCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count);
HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance);

CcuResult HcommCcuInsResDescCreate(uint32_t die, HcommCcuResDescHandle* descriptor);
CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle descriptor);
CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle descriptor, HcommCcuResType type,
                                   uint32_t count);
CcuResult HcommCcuInsResDescQueryNum(HcommCcuResDescHandle descriptor, HcommCcuResType type,
                                     uint32_t* count);
CcuResult HcommCcuInsResDescQueryDieId(HcommCcuResDescHandle descriptor, uint32_t* die);
CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle descriptor);
CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle* descriptors, uint32_t count,
                            CcuInsHandle* instance);
CcuResult HcommCcuInsCreateDefault(const uint32_t* dies, uint32_t count, CcuInsHandle* instance);
CcuResult HcommCcuInsQueryResDesc(CcuInsHandle instance, HcommCcuResDescHandle descriptor);
CcuResult HcommCcuInsDestroy(CcuInsHandle instance);

CcuResult HcommCcuGetMemToken(uint64_t address, uint64_t size, uint64_t* token);
CcuResult HcommCcuKernelRegisterStart(CcuInsHandle instance);
CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t die, const char* name,
                                 const void* kernel, const void** args, uint32_t count,
                                 CcuKernelHandle* handle);
CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle instance);
CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count);
CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel, const void* words,
                               uint32_t count);

// These have no fakes.
CcuResult HcommCcuKernelQueryResReq(const void* kernel, const void** args, uint32_t count,
                                    HcommCcuResDescHandle descriptor);
CcuResult HcommCcuVariableAlloc(CcuInsHandle instance, uint8_t die, uint32_t count,
                                CcuVariableHandle* variables);
CcuResult HcommCcuVariableGetAddr(CcuVariableHandle variables, uint32_t index, uint64_t* address);
CcuResult HcommCcuEventAlloc(CcuInsHandle instance, uint8_t die, uint32_t count,
                             CcuEventHandle* events);
CcuResult HcommCcuEventGetAddr(CcuEventHandle events, uint32_t index, uint64_t* address);
}
