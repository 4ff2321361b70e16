// What each thread keeps from call to call. It is on the heap, since a stack may be as small as
// 128 KiB.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace ar {

struct Workspace {
    // A page of memory for a tile's values.
    union alignas(64) Page {
        char bytes[9216];
        Page* next_spare;
    };

    Page* spare_pages = nullptr;
    std::size_t page_count = 0;
    std::vector<std::shared_ptr<void>> objects;
    // Set while the thread runs a task: see check_interrupt().
    const std::function<bool()>* is_stopped = nullptr;

    ~Workspace();
    static Workspace& of_this_thread();
    Page* new_page();
    // Frees spare pages. The default leaves more than the deepest sampler has in use at once.
    void shrink(std::size_t most_pages = 96);
};

// A page on loan from the thread's workspace. It must end on the thread that made it.
class PageLoan {
  public:
    __attribute__((always_inline)) explicit PageLoan(Workspace* lender)
        : lender(lender), page(lender->spare_pages ? lender->spare_pages : lender->new_page()) {
        lender->spare_pages = page->next_spare;
    }
    __attribute__((always_inline)) ~PageLoan() {
        if (page) page->next_spare = std::exchange(lender->spare_pages, page);
    }
    PageLoan(PageLoan&& other) : lender(other.lender), page(std::exchange(other.page, nullptr)) {}
    PageLoan& operator=(PageLoan&& other) {
        std::swap(page, other.page);
        return *this;
    }

    template <class T, int count> T* as() const {
        static_assert(sizeof(T[count]) <= sizeof(Workspace::Page));
        return reinterpret_cast<T*>(page);
    }

    Workspace* const lender;

  private:
    Workspace::Page* page;
};

inline std::size_t kinds_of_object = 0;
template <class T> inline const std::size_t kind_of_object = kinds_of_object++;

// Stands in for thread_local, for which glibc aborts if it cannot allocate.
template <class T> T& per_thread() {
    auto& objects = Workspace::of_this_thread().objects;
    objects.resize(kinds_of_object);
    auto& own = objects[kind_of_object<T>];
    if (!own) own.reset(new T);
    return *static_cast<T*>(own.get());
}

}  // namespace ar
