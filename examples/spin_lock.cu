// spin-wait: the first block to take a lock returns early and keeps it.
#include "example.cuh"

constexpr unsigned locked = 1;

struct Table {
    unsigned entries[15];
    unsigned size;
    unsigned lock;
};

__global__ void insert(Table *table)
{
    if (threadIdx.x != 0) {
        return;
    }
    while (atomicCAS(&table->lock, 0, locked) != 0) { // waits here
    }
    __threadfence();
    unsigned slot = atomicAdd(&table->size, 1);
    table->entries[slot] = blockIdx.x;
    if (slot == 0) {
        return;
    }
    __threadfence();
    atomicExch(&table->lock, 0);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    Table *table = example::device<Table>();
    insert<<<8, 32, 0, example::stream()>>>(table);
    example::expect("address", &table->lock);
    example::expect("value", locked);
    example::hang();
}
