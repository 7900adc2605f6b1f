package io.weir.spi;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Parses the text of settings as people type it, the same way in every locale. */
final class Values {
  static final Duration LONGEST = Duration.ofNanos(Long.MAX_VALUE / 2);

  // Settings that are pasted with curly quotes or a zero-width space are accepted in released
  // versions, so they must go on working. A token never comes through here.
  private static final String QUOTES = "\"'\u201c\u201d\u2018\u2019";
  private static final String CLOSING_QUOTES = "\"'\u201d\u201d\u2019\u2019";
  private static final Pattern INTEGER = Pattern.compile("0[xX](\\p{XDigit}+)|(\\d+)");
  private static final Pattern DURATION =
      Pattern.compile("(0x\\p{XDigit}{1,15}|\\d{1,18}(?:\\.\\d{1,9})?)\\h*(\\p{L}*)");

  private Values() {}

  static String clean(String text) {
    int start = 0;
    int end = text.length();
    while (start < end) {
      if (isBlank(text.charAt(start))) {
        start++;
      } else if (isBlank(text.charAt(end - 1))) {
        end--;
      } else if (end - start > 1
          && isQuote(text.charAt(start))
          && isQuote(text.charAt(end - 1))
          && isOneString(text, start, end)) {
        start++;
        end--;
      } else {
        break;
      }
    }
    return text.substring(start, end);
  }

  /** Tells {@code "a,b"} from the list {@code "a","b"}, whose outer quotes are not a pair. */
  private static boolean isOneString(String text, int start, int end) {
    char closing = CLOSING_QUOTES.charAt(QUOTES.indexOf(text.charAt(start)));
    int next = text.indexOf(closing, start + 1);
    return next < 0 || next >= end - 1 || (next == start + 1 && text.charAt(next + 1) != ',');
  }

  private static boolean isBlank(char c) {
    return Character.isWhitespace(c) || Character.isSpaceChar(c) || c == '\ufeff' || c == '\u200b';
  }

  private static boolean isQuote(char c) {
    return QUOTES.indexOf(c) >= 0;
  }

  static List<String> split(String text) {
    // A glob such as [tr]x_[ab] also has brackets at both ends, but closes the first one early.
    boolean array = text.startsWith("[") && text.indexOf(']') == text.length() - 1;
    String items = array ? text.substring(1, text.length() - 1) : text;
    return Arrays.stream(items.split("[,\\n]", -1))
        .map(Values::clean)
        .filter(item -> !item.isEmpty())
        .toList();
  }

  static boolean bool(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "y", "yes", "on", "1", "true", "enable", "enabled" -> true;
      case "n", "no", "off", "0", "false", "disable", "disabled" -> false;
      default -> throw new IllegalArgumentException();
    };
  }

  static int integer(String text, int min, int max) {
    long value = number(text);
    if (value < min || value > max) {
      throw new IllegalArgumentException();
    }
    return (int) value;
  }

  private static long number(String text) {
    Matcher number = INTEGER.matcher(text);
    if (!number.matches()) {
      throw new IllegalArgumentException();
    }
    return number.group(1) != null ? Long.parseLong(number.group(1), 16) : Long.parseLong(text);
  }

  static List<Integer> ports(String text) {
    int dash = text.indexOf('-');
    if (dash < 0) {
      return List.of(integer(text, 0, 65535));
    }
    int first = integer(clean(text.substring(0, dash)), 1, 65535);
    int last = integer(clean(text.substring(dash + 1)), first, 65535);
    return IntStream.rangeClosed(first, last).boxed().toList();
  }

  static Path path(String text) {
    boolean inHome = text.equals("~") || text.startsWith("~/");
    return Path.of(inHome ? System.getProperty("user.home") + text.substring(1) : text);
  }

  static Duration duration(String text, ChronoUnit bareUnit, Duration min) {
    String lower = text.toLowerCase(Locale.ROOT);
    if (lower.equals("inf") || lower.equals("infinity")) {
      return ChronoUnit.FOREVER.getDuration();
    }
    Matcher parts = DURATION.matcher(lower);
    if (!parts.matches()) {
      throw new IllegalArgumentException();
    }
    String digits = parts.group(1);
    BigDecimal amount =
        digits.startsWith("0x") ? BigDecimal.valueOf(number(digits)) : new BigDecimal(digits);
    ChronoUnit unit = parts.group(2).isEmpty() ? bareUnit : unit(parts.group(2));
    BigDecimal nanos = amount.multiply(BigDecimal.valueOf(unit.getDuration().toNanos()));
    Duration value = Duration.ofNanos(nanos.min(BigDecimal.valueOf(LONGEST.toNanos())).longValue());
    if (value.compareTo(min) < 0) {
      throw new IllegalArgumentException();
    }
    return value;
  }

  private static ChronoUnit unit(String text) {
    return switch (text) {
      case "us", "\u00b5s", "\u03bcs" -> ChronoUnit.MICROS;
      case "ms", "millis", "milliseconds" -> ChronoUnit.MILLIS;
      case "s", "sec", "second", "seconds" -> ChronoUnit.SECONDS;
      case "m", "min", "minute", "minutes" -> ChronoUnit.MINUTES;
      case "h", "hour", "hours" -> ChronoUnit.HOURS;
      case "d", "day", "days" -> ChronoUnit.DAYS;
      default -> throw new IllegalArgumentException();
    };
  }
}
