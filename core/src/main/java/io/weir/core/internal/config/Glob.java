package io.weir.core.internal.config;

/**
 * Matches as {@code fnmatch} does: {@code *}, {@code ?}, {@code [a-c]}, {@code [!a]} and backslash
 * escapes. Unlike a regular expression, no pattern can make it take exponential time.
 */
final class Glob {
  private static final int NO_MATCH = -1;

  private Glob() {}

  static boolean matches(String glob, String text) {
    int g = 0;
    int t = 0;
    int afterStar = NO_MATCH;
    int starEnd = 0;
    while (t < text.length()) {
      if (g < glob.length() && glob.charAt(g) == '*') {
        g++;
        afterStar = g;
        starEnd = t;
        continue;
      }
      g = g < glob.length() ? step(glob, g, text.charAt(t)) : NO_MATCH;
      t++;
      if (g == NO_MATCH) {
        if (afterStar == NO_MATCH) {
          return false;
        }
        // Only the latest star ever needs to take more.
        starEnd++;
        g = afterStar;
        t = starEnd;
      }
    }
    return glob.chars().skip(g).allMatch(c -> c == '*');
  }

  /** Returns where the glob goes on if its element at this index matches the character. */
  private static int step(String glob, int at, char c) {
    char element = glob.charAt(at);
    if (element == '\\' && at + 1 < glob.length()) {
      return glob.charAt(at + 1) == c ? at + 2 : NO_MATCH;
    }
    if (element == '[') {
      boolean negated = glob.startsWith("!", at + 1) || glob.startsWith("^", at + 1);
      int first = at + (negated ? 2 : 1);
      int end = glob.indexOf(']', first + 1);
      if (end >= 0) {
        return inSet(glob.substring(first, end), c) != negated ? end + 1 : NO_MATCH;
      }
    }
    return element == '?' || element == c ? at + 1 : NO_MATCH;
  }

  private static boolean inSet(String set, char c) {
    int i = 0;
    while (i < set.length()) {
      int last = i + 2 < set.length() && set.charAt(i + 1) == '-' ? i + 2 : i;
      if (set.charAt(i) <= c && c <= set.charAt(last)) {
        return true;
      }
      i = last + 1;
    }
    return false;
  }
}
