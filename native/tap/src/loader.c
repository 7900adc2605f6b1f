/*
 * RTLD_NEXT alone will not do. Python loads NIXL locally, where RTLD_NEXT does not look, and a
 * process may hold two copies of a library under different names.
 */
#include "loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* A search for a loaded object, by an address in it or else by its place in the order of loading.
 */
struct object {
  const void *address;
  int place;
  int passed;
  char path[PATH_MAX];
};

static int match_object(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct object *object = data;
  bool found = object->address == NULL && object->passed == object->place;
  for (int i = 0; object->address != NULL && i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    uintptr_t offset = (uintptr_t)object->address - info->dlpi_addr - segment->p_vaddr;
    found |= segment->p_type == PT_LOAD && offset < segment->p_memsz;
  }
  if (found) {
    (void)snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
  } else {
    object->passed++;
  }
  return found;
}

/* An address that is in no object comes after them all. */
static int place_of(const void *address) {
  struct object object = {.address = address, .place = -1};
  dl_iterate_phdr(match_object, &object);
  return object.passed;
}

static void *open_place(int place) {
  struct object object = {.place = place};
  bool named = dl_iterate_phdr(match_object, &object) != 0 && object.path[0] != '\0';
  void *library = named ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (library == NULL) dlerror();
  return library;
}

void *symbol_in(void *library, const char *symbol) {
  void *address = dlsym(library, symbol);
  if (address == NULL) dlerror();
  return address;
}

/* Marks both of the tap's libraries. They may be preloaded twice, from two folders. */
EXPORT void weir_tap_mark(void) {}

static void *symbol_from(int place, const char *symbol) {
  void *library = open_place(place);
  if (library == NULL) return NULL;
  void *address = symbol_in(library, symbol);
  dlclose(library);
  return address;
}

static void *unless_tap(void *address) {
  return address != NULL && symbol_from(place_of(address), "weir_tap_mark") == NULL ? address
                                                                                    : NULL;
}

static void *any_definition(const char *symbol, bool *guessed) {
  void *first = NULL;
  for (int place = 0, end = place_of(NULL); place < end; place++) {
    void *address = unless_tap(symbol_from(place, symbol));
    if (first == NULL) first = address;
    *guessed |= address != NULL && address != first;
  }
  return first;
}

void *library_of(const char *symbol, const void *caller, bool *guessed) {
  int from = place_of(caller);
  void *global = unless_tap(symbol_in(RTLD_NEXT, symbol));
  void *local = unless_tap(symbol_from(from, symbol));
  /* A global definition comes first, unless it was not yet there when the caller was bound. */
  bool late = local != NULL && place_of(global) > from && place_of(global) > place_of(local);
  void *address = global != NULL && !late ? global : local;
  *guessed = false;
  if (address == NULL) address = any_definition(symbol, guessed);
  return address != NULL ? open_place(place_of(address)) : NULL;
}
