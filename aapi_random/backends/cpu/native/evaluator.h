// Runs any traced formula's program without a compiler. _formulas/program.py defines the steps.
#pragma once

#include <string>
#include <vector>

#include "map_pass.h"

namespace ar::maps {

struct ProgramText {
    struct Register {
        std::string kind;
        bool is_mask;
        double value;
    };
    struct Step {
        std::string op;
        std::vector<int> results, operands;
        u32 last_uses;
        // The step's value: its numbers, or the kernel that it calls.
        std::vector<double> numbers;
        std::string kernel;
    };
    bool is_double;
    std::vector<Register> registers;
    std::vector<Step> steps;
};

// Offers a program under a name, unless the build has compiled it. `kernel` has its operands.
void add_program(const char* name, Kernel kernel, const ProgramText& text);

}  // namespace ar::maps
