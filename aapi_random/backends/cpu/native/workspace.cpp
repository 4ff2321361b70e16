#include "workspace.h"

#include <new>
#ifndef _WIN32
#include <pthread.h>
#endif

namespace ar {

Workspace::~Workspace() {
    objects.clear();
    shrink(0);
}

void Workspace::shrink(std::size_t most_pages) {
    for (Page* page; page_count > most_pages && (page = spare_pages); page_count--) {
        spare_pages = page->next_spare;
        delete page;
    }
}

Workspace::Page* Workspace::new_page() {
    Page* page = new Page();
    page->next_spare = nullptr;
    page_count++;
    return page;
}

#ifdef _WIN32

Workspace& Workspace::of_this_thread() {
    thread_local Workspace own;
    return own;
}

#else

static pthread_key_t workspace_key;
static const bool has_key =
    pthread_key_create(&workspace_key, [](void* own) { delete static_cast<Workspace*>(own); }) == 0;

static __attribute__((noinline)) Workspace& new_workspace() {
    auto own = std::make_unique<Workspace>();
    if (!has_key || pthread_setspecific(workspace_key, own.get()) != 0) throw std::bad_alloc();
    return *own.release();
}

Workspace& Workspace::of_this_thread() {
    void* own = has_key ? pthread_getspecific(workspace_key) : nullptr;
    return own ? *static_cast<Workspace*>(own) : new_workspace();
}

#endif

}  // namespace ar
