# Reaches the driver as CUDA.jl does: by its soname, with one ccall for each function, and on a
# stream of its own. Its last kernel spins until the first word of GATE_FILE is not zero.
#
#   julia hang.jl GATE_FILE blocking|worker
using Libdl, Mmap

const libcuda = "libcuda.so.1"
const Handle = Ptr{Cvoid}
const ptx = """
.entry quick(.param .u64 data) { nop; ret; }
.entry spin(.param .u64 data) { nop; nop; ret; }
"""

check(status) = status == 0 || error("the driver returned $status")

function create(call)
    handle = Ref{Handle}()
    check(call(handle))
    return handle[]
end

function launch(image, name, blocks, stream)
    kernel = create(out -> @ccall libcuda.cuModuleGetFunction(
        out::Ptr{Handle}, image::Handle, name::Cstring)::Cint)
    data = UInt64[0]
    GC.@preserve data check(@ccall libcuda.cuLaunchKernel(
        kernel::Handle, blocks::Cuint, 1::Cuint, 1::Cuint, 32::Cuint, 1::Cuint, 1::Cuint,
        0::Cuint, stream::Handle, [pointer(data)]::Ptr{Ptr{UInt64}}, C_NULL::Handle)::Cint)
end

# The array is a struct standin_behavior with only its gate set.
hold_next_launch(gate) =
    @ccall libcuda.standin_behave([UInt(pointer(gate)); zeros(UInt, 7)]::Ptr{UInt})::Cvoid

function synchronize(context, stream)
    check(@ccall libcuda.cuCtxSetCurrent(context::Handle)::Cint)
    check(@ccall gc_safe = true libcuda.cuStreamSynchronize(stream::Handle)::Cint)
end

const gate = mmap(open(ARGS[1], "r+"), Vector{UInt32}, 1)
dlopen(libcuda)
check(@ccall libcuda.cuInit(0::Cuint)::Cint)
context = create(out -> @ccall libcuda.cuDevicePrimaryCtxRetain(out::Ptr{Handle}, 0::Cint)::Cint)
check(@ccall libcuda.cuCtxSetCurrent(context::Handle)::Cint)
stream = create(out -> @ccall libcuda.cuStreamCreate(out::Ptr{Handle}, 0::Cuint)::Cint)
image = create(out -> @ccall libcuda.cuModuleLoadData(out::Ptr{Handle}, ptx::Cstring)::Cint)

launch(image, "quick", 1, stream)
hold_next_launch(gate)
launch(image, "spin", 6, stream)
if ARGS[2] == "worker" # CUDA.jl's default: another thread waits, and this one is in the scheduler
    wait(Threads.@spawn :default synchronize(context, stream))
else
    synchronize(context, stream)
end
println("finished")
