# Builds each example twice: $(OUT)/NAME with -lineinfo, and $(OUT)/plain/NAME without.
NVCC ?= $(firstword $(shell command -v nvcc) /usr/local/cuda/bin/nvcc)
ARCH ?= sm_90
OUT ?= ../build/examples
# The folder that line tables name. Set it to keep this machine's paths out of recordings.
SOURCE_FOLDER ?= $(CURDIR)
# More programs to build in the same way.
EXTRA ?=

out := $(abspath $(OUT))
cuda_include := $(shell ../scripts/toolkit-folder include $(NVCC))
cuda_lib := $(shell ../scripts/toolkit-folder lib $(NVCC))
support := example backlog
names := $(filter-out $(support),$(basename $(notdir $(wildcard *.cu) $(EXTRA))))
headers := $(addprefix $(out)/source/,$(wildcard *.cuh))
library := $(out)/objects/libexample.a
vpath %.cu . $(dir $(EXTRA))

debug := -lineinfo
runtime := cudart
# A cubin built with -G records the working directory.
compile = cd / && $(NVCC) -std=c++17 -O2 -Xcompiler -Wall,-fno-omit-frame-pointer \
	-gencode arch=$(subst sm_,compute_,$(ARCH)),code=$(ARCH)
link = $(CXX) -o $@ -Wl,--as-needed,-rpath,'$$ORIGIN:$$ORIGIN/..' $^ \
	-L$(cuda_lib) -L$(cuda_lib)/stubs -l$(runtime) -lcuda -pthread -ldl -lrt

.PHONY: all always
.SECONDARY:
.DELETE_ON_ERROR:

all: $(addprefix $(out)/,$(names) driver_api spin_flag_static spin_flag.cubin objects/runtime) \
	$(addprefix $(out)/plain/,$(filter $(basename $(wildcard *.cu)),$(names)))

$(out)/objects/%_subject.o: debug := -G
$(out)/objects/fault_stack.o $(out)/objects/plain/fault_stack.o: compile += \
	-Xptxas -suppress-stack-size-warning
$(out)/objects/seeded.o: debug :=
$(addprefix $(out)/objects/,register_budget.o plain/register_budget.o seeded.o): ARCH := sm_90a
$(out)/spin_flag_static: runtime := cudart_static

# The copy changes only when its content does, so several checkouts can share one $(OUT).
define stage
	@mkdir -p $(@D) $(out)/objects/plain $(out)/plain
	@{ echo '#line 1 "$(SOURCE_FOLDER)/$(@F)"'; cat $<; } > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
endef

$(out)/source/%.c: %.c always
	$(stage)

$(out)/source/%.cu: %.cu always
	$(stage)

$(out)/source/%.cuh: %.cuh always
	$(stage)

$(out)/objects/plain/%.o: $(out)/source/%.cu $(headers)
	$(compile) -c -o $@ $<

$(out)/objects/%.o: $(out)/source/%.cu $(headers)
	$(compile) $(debug) -c -o $@ $<

$(out)/%.cubin: $(out)/source/%.cu $(headers)
	$(compile) $(debug) -cubin -o $@ $<

$(library): $(support:%=$(out)/objects/%.o)
	$(AR) rcs $@ $^

$(out)/spin_flag_static: $(out)/objects/spin_flag.o $(library)
	$(link)

$(addprefix $(out)/plain/,$(names)): $(out)/plain/%: $(out)/objects/plain/%.o $(library)
	$(link)

$(addprefix $(out)/,$(names)): $(out)/%: $(out)/objects/%.o $(library)
	$(link)

$(out)/driver_api: $(out)/source/driver_api.c
	$(CC) -O2 -Wall -pthread -I$(cuda_include) -o $@ $< -L$(cuda_lib)/stubs -lcuda

# The runtime lies beside the programs, so that the folder runs wherever it is copied.
$(out)/objects/runtime: $(wildcard $(cuda_lib)/libcudart.so.??)
	mkdir -p $(@D) && cp -L $^ $(out)/ && touch $@
