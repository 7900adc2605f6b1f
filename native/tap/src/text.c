/* Text on its way out: to the file, and to standard error. */
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base.h"

void copy_text(char *field, size_t size, struct text text) {
  memset(field, 0, size);
  if (text.length > 0) memcpy(field, text.bytes, text.length < size ? text.length : size);
}

/* One write, past stdio, whose buffers and locks are the application's. */
void say(const char *format, ...) {
  KEEP_ERRNO;
  char line[1024] = "weir tap: ";
  size_t length = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line + length, sizeof line - length, format, arguments);
  va_end(arguments);
  for (; line[length] != '\0'; length++) {
    if (line[length] < ' ' || line[length] > '~') line[length] = '?';
  }
  line[length] = '\n';
  /* A full pipe would stall the application, and one with no reader would kill it. */
  struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT) {
    (void)!write(STDERR_FILENO, line, length + 1);
  }
}
