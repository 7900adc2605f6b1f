/* The series of the one metrics context. Writing a known series allocates nothing. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

enum { BUCKETS = 1 << 14, LABEL_SETS = 256, FIRST_ID = 1000 };

struct label_set {
  size_t count;
  struct kept names[];
};

struct series {
  struct series *next_in_bucket;
  char *name;
  bool counter, written, visible;
  uint64_t value, visible_value, visible_timestamp;
  const struct label_set *labels;
  const char **array;
  struct kept values[];
};

/* Held against the endpoint's thread only; callers must not overlap. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct label_set *label_sets[LABEL_SETS];
static size_t label_set_count;
static struct series *buckets[BUCKETS];
static struct series **all;
static size_t count, capacity;
static uint64_t cycle_timestamp;

static char *copy(const char *text) { return strcpy(acquire(strlen(text) + 1), text); }

void keep(struct kept *kept, const char *text) {
  drop(kept);
  *kept = (struct kept){text, copy(text)};
}

static void check(const struct kept *kept) {
  if (kept->text != NULL && strcmp(kept->text, kept->copy) != 0) {
    violation(SUCCESS, "a string was freed or changed before teardown");
  }
}

void drop(struct kept *kept) {
  check(kept);
  release(kept->copy);
  *kept = (struct kept){0};
}

static bool is_name(const char *text) {
  static const char valid[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return text != NULL && text[0] > '9' && text[strspn(text, valid)] == 0;
}

doca_error_t series_add_label_set(const char **names, size_t size, size_t *id) {
  if (id == NULL || (size > 0 && names == NULL)) return violation(INVALID_VALUE, "NULL argument");
  if (label_set_count == LABEL_SETS) return violation(NO_MEMORY, "label sets are not reused");
  for (size_t i = 0; i < size; i++) {
    if (!is_name(names[i])) return violation(INVALID_VALUE, "invalid label name");
    for (size_t j = 0; j < i; j++) {
      if (strcmp(names[i], names[j]) == 0) return violation(INVALID_VALUE, "repeated label name");
    }
  }
  struct label_set *set = acquire(sizeof *set + size * sizeof *set->names);
  set->count = size;
  for (size_t i = 0; i < size; i++) keep(&set->names[i], names[i]);
  label_sets[label_set_count] = set;
  *id = FIRST_ID + label_set_count++;
  return SUCCESS;
}

static size_t hash(size_t seed, const char *text) {
  while (*text != 0) seed = seed * 31 + (unsigned char)*text++;
  return seed;
}

static bool matches(const struct series *series, const char *name, const struct label_set *labels,
                    const char **values) {
  bool same = series->labels == labels && strcmp(series->name, name) == 0;
  for (size_t i = 0; same && i < labels->count; i++) {
    same = strcmp(series->values[i].copy, values[i]) == 0;
  }
  return same;
}

static struct series *create(bool counter, const char *name, const struct label_set *labels,
                             const char **values) {
  struct series *series = acquire(sizeof *series + labels->count * sizeof *series->values);
  series->name = copy(name);
  series->counter = counter;
  series->labels = labels;
  series->array = values;
  for (size_t i = 0; i < labels->count; i++) keep(&series->values[i], values[i]);
  pthread_mutex_lock(&lock);
  if (count == capacity) {
    capacity = 2 * capacity + 64;
    struct series **larger = acquire(capacity * sizeof *all);
    if (all != NULL) memcpy(larger, all, count * sizeof *all);
    release(all);
    all = larger;
  }
  all[count++] = series;
  pthread_mutex_unlock(&lock);
  return series;
}

doca_error_t series_write(enum sample kind, uint64_t timestamp, const char *name, uint64_t value,
                          size_t label_set, const char **values) {
  bool counter = kind != GAUGE;
  if (label_set - FIRST_ID >= label_set_count) return violation(INVALID_VALUE, "unknown label set");
  const struct label_set *labels = label_sets[label_set - FIRST_ID];
  if (name == NULL) return violation(INVALID_VALUE, "NULL name");
  size_t code = hash(0, name);
  for (size_t i = 0; i < labels->count; i++) {
    if (values == NULL || values[i] == NULL) return violation(INVALID_VALUE, "NULL label value");
    code = hash(code, values[i]);
  }
  /* The years 2001 to 2286; milliseconds and nanoseconds fall outside. */
  if (timestamp < 1000000000000000 || timestamp >= 10000000000000000) {
    return violation(INVALID_VALUE, "the timestamp is not in microseconds");
  }
  if (cycle_timestamp != 0 && timestamp != cycle_timestamp) {
    return violation(INVALID_VALUE, "two timestamps in one cycle");
  }
  cycle_timestamp = timestamp;

  struct series **slot = &buckets[code % BUCKETS];
  while (*slot != NULL && !matches(*slot, name, labels, values)) slot = &(*slot)->next_in_bucket;
  if (*slot == NULL) {
    if (!is_name(name)) return violation(INVALID_VALUE, "invalid metric name");
    *slot = create(counter, name, labels, values);
  }
  struct series *series = *slot;
  if (series->counter != counter) return violation(INVALID_VALUE, "both a counter and a gauge");
  if (series->written) return violation(INVALID_VALUE, "two values of one series in one cycle");
  if (series->array != values) return violation(INVALID_VALUE, "label values were encoded twice");
  series->written = true;
  series->value = kind == INCREMENT ? series->value + value : value;
  return SUCCESS;
}

static void check_values(const struct series *series) {
  for (size_t i = 0; i < series->labels->count; i++) {
    if (series->array[i] != series->values[i].text) {
      violation(SUCCESS, "an array of label values was freed or changed before teardown");
    }
    check(&series->values[i]);
  }
}

void series_flush(bool succeeded) {
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < count; i++) {
    struct series *series = all[i];
    check_values(series);
    if (series->written && succeeded) {
      series->visible = true;
      series->visible_value = series->value;
      series->visible_timestamp = cycle_timestamp;
    }
    series->written = false;
  }
  cycle_timestamp = 0;
  pthread_mutex_unlock(&lock);
}

static int by_name(const void *a, const void *b) {
  return strcmp((*(struct series *const *)a)->name, (*(struct series *const *)b)->name);
}

static void print_escaped(FILE *out, const char *text) {
  for (; *text != 0; text++) {
    if (*text == '\\' || *text == '"' || *text == '\n') putc('\\', out);
    putc(*text == '\n' ? 'n' : *text, out);
  }
}

/* The JVM sets the C locale from the environment, where the decimal point may be a comma. */
static void print_double(FILE *out, uint64_t bits) {
  double value;
  char text[32];
  memcpy(&value, &bits, sizeof value);
  snprintf(text, sizeof text, "%.17g", value);
  for (char *c = text; *c != 0; c++) putc(*c == ',' ? '.' : *c, out);
}

void series_print(FILE *out) {
  pthread_mutex_lock(&lock);
  if (count > 0) qsort(all, count, sizeof *all, by_name);
  const char *family = "";
  for (size_t i = 0; i < count; i++) {
    const struct series *series = all[i];
    if (!series->visible) continue;
    if (strcmp(family, series->name) != 0) {
      family = series->name;
      fprintf(out, "# TYPE %s %s\n", family, series->counter ? "counter" : "gauge");
    }
    fputs(series->name, out);
    for (size_t j = 0; j < series->labels->count; j++) {
      fprintf(out, "%c%s=\"", j == 0 ? '{' : ',', series->labels->names[j].text);
      print_escaped(out, series->values[j].text);
      putc('"', out);
    }
    fputs(series->labels->count > 0 ? "} " : " ", out);
    if (series->counter) {
      fprintf(out, "%" PRIu64, series->visible_value);
    } else {
      print_double(out, series->visible_value);
    }
    fprintf(out, " %" PRIu64 "\n", series->visible_timestamp / 1000);
  }
  pthread_mutex_unlock(&lock);
}

void series_clear(void) {
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < count; i++) {
    check_values(all[i]);
    for (size_t j = 0; j < all[i]->labels->count; j++) drop(&all[i]->values[j]);
    release(all[i]->name);
    release(all[i]);
  }
  for (size_t i = 0; i < label_set_count; i++) {
    for (size_t j = 0; j < label_sets[i]->count; j++) drop(&label_sets[i]->names[j]);
    release(label_sets[i]);
  }
  release(all);
  all = NULL;
  count = capacity = label_set_count = cycle_timestamp = 0;
  memset(buckets, 0, sizeof buckets);
  pthread_mutex_unlock(&lock);
}
