#include "snapshot/origin.h"

#include <criterion/criterion.h>

#include "base/scope.h"

#define CHECK(origin, ...)                                                                  \
    for (const char *const *path = (const char *const[]){__VA_ARGS__, NULL}; *path; path++) \
    cr_expect_eq(origin_of(*path), SNAPSHOT_ORIGIN_##origin, "%s", *path)

Test(origin, the_users)
{
    CHECK(USER, "train.py", "/workspace/train.py", "/usr/src/app/main.py", "/home/a/lib/model.py",
          "/home/a/python_utils.py", "/home/a/libtorch_notes.py", "/home/a/build/libcustom.so",
          "/home/a/torchinductor_tests/run.py", "/usr/local/bin/solver", "<stdin>",
          "<ipython-input-3-ab>", "/tmp/ipykernel_7/123.py", "/library/a.py", "");
}

Test(origin, generated)
{
    CHECK(GENERATED, "<string>", "<eval_with_key>.4", "/tmp/torchinductor_root/ab/x.py",
          "/scratch/cache/2k/c2kq7nwxcxhrj6ojb4lqzjvnsj5hqhyevvm3uy5dz6q3wdhdzcpa.py",
          "/root/.triton/cache/X/__triton_launcher.so");
}

Test(origin, libraries)
{
    CHECK(LIBRARY, "/venv/lib/python3.12/site-packages/torch/nn/modules/module.py",
          "/usr/lib/python3/dist-packages/numpy/a.py", "/opt/conda/lib/python3.13t/threading.py",
          "<frozen importlib._bootstrap>", "/usr/lib/x86_64-linux-gnu/libc.so.6",
          "/usr/local/cuda-13.0/lib64/libcudart.so.13", "/opt/conda/envs/a/lib/libnccl.so.2",
          "/opt/conda/bin/python3.12", "/venv/bin/python", "/usr/include/c++/12/mutex",
          "/home/a/lib/libwarpspy.so");
    cr_expect_eq(origin_of(NULL), SNAPSHOT_ORIGIN_LIBRARY);
}

Test(origin, what_is_linked_into_a_program_is_not_the_users)
{
    static const char *const linked[] = {"cudaDeviceSynchronize", "__cudart1057", "_start",
                                         "_ZNSt5mutex4lockEv", "_ZL20__gthread_mutex_lockPv"};
    for (size_t i = 0; i < COUNT_OF(linked); i++)
        cr_assert_eq(origin_of_native("/a/train", linked[i]), SNAPSHOT_ORIGIN_LIBRARY, "%s",
                     linked[i]);
    static const char *const own[] = {"cuda_step", "_start_workers", "main", NULL};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        cr_assert_eq(origin_of_native("/a/train", own[i]), SNAPSHOT_ORIGIN_USER);
}
