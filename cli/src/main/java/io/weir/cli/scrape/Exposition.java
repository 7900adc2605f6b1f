package io.weir.cli.scrape;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Labels;
import io.weir.spi.Text;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import java.util.Scanner;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses Prometheus's text format as a stream; the Java client can only write it. Lines of other
 * metrics are passed over unparsed, so that a host's own oddities cannot hide Weir's series.
 */
final class Exposition {
  static final int MAX_LABELS = 64;

  static final String WEB_PAGE = "it serves a web page; give the URL of the metrics";
  private static final String OTHER_TEXT =
      "the answer is not in Prometheus's format; give the URL of the metrics";

  private static final Pattern COMMENT_OR_SAMPLE =
      Pattern.compile("#|\\{\"[\\w.]++\"[,}]|[\\w:]++\\s*+\\{|[\\w:]++\\s++(?i:[-+.\\d]|nan|inf)");
  private static final Pattern NAME = Pattern.compile("([^\\s{]*+)\\s*+(\\{)?");
  private static final Pattern LABEL_OR_END =
      Pattern.compile(
          "(?s)\\s*+(?:}|([^\\s=,}\"]++)\\s*+=\\s*+\"((?:[^\"\\\\]++|\\\\.)*+)\"\\s*+,?)");
  private static final Pattern VALUE = Pattern.compile("\\s*+(\\S*+)");
  private static final Pattern ESCAPE = Pattern.compile("\\\\([n\\\\\"])");
  private static final Pattern DECIMAL =
      Pattern.compile("[+-]?+(?:\\d++\\.?+\\d*+|\\.\\d++)(?:[eE][+-]?+\\d++)?+");

  interface Sink {
    void sample(String name, Labels labels, double value) throws IOException;
  }

  private Exposition() {}

  /** Parses a value or a bucket's bound, as Go, Java and C++ clients spell them. */
  static double number(String text) {
    if (DECIMAL.matcher(text).matches()) {
      return Double.parseDouble(text);
    }
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "inf", "+inf", "infinity", "+infinity" -> Double.POSITIVE_INFINITY;
      case "-inf", "-infinity" -> Double.NEGATIVE_INFINITY;
      case "nan" -> Double.NaN;
      default ->
          throw new NumberFormatException(Text.quote(Text.cut(text, 40)) + " is not a number");
    };
  }

  /** Gives the sink every sample whose name is wanted. */
  static void read(InputStream in, Predicate<String> wanted, Sink sink) throws IOException {
    int number = 1;
    boolean begun = false;
    // A label's value may hold a carriage return, at which a BufferedReader would end the line.
    try (Scanner lines = new Scanner(in, UTF_8).useDelimiter("\n")) {
      for (; lines.hasNext(); number++) {
        String line = (number == 1 ? lines.next().replace("\ufeff", "") : lines.next()).trim();
        // Any other text has no line of ours either, and would pass for an endpoint with no agent.
        if (!begun && !line.isEmpty() && !COMMENT_OR_SAMPLE.matcher(line).lookingAt()) {
          throw new IOException(line.startsWith("<") ? WEB_PAGE : OTHER_TEXT);
        }
        begun |= !line.isEmpty();
        Matcher at = NAME.matcher(line);
        if (at.lookingAt() && wanted.test(at.group(1))) {
          String name = at.group(1);
          Labels labels = at.group(2) == null ? Labels.EMPTY : labels(at);
          // What may follow the value is a timestamp or an exemplar.
          sink.sample(name, labels, number(next(at, VALUE).group(1)));
        }
      }
    } catch (IllegalArgumentException e) {
      throw new IOException("line " + number + " of the answer: " + e.getMessage(), e);
    }
  }

  private static Labels labels(Matcher at) {
    Labels labels = Labels.EMPTY;
    while (next(at, LABEL_OR_END).group(1) != null) {
      require(labels.size() < MAX_LABELS, "more than " + MAX_LABELS + " labels");
      // Every series repeats the same few words, and a snapshot should hold each once.
      labels = labels.with(at.group(1).intern(), unescape(at.group(2)).intern());
    }
    return labels;
  }

  /** Matches what follows the last match. Only the pattern of a label can fail to. */
  private static Matcher next(Matcher at, Pattern pattern) {
    at.region(at.end(), at.regionEnd()).usePattern(pattern);
    require(at.lookingAt(), "expected a label such as name=\"value\", or }");
    return at;
  }

  private static String unescape(String value) {
    return value.contains("\\")
        ? ESCAPE.matcher(value).replaceAll(escape -> escape.group(1).equals("n") ? "\n" : "$1")
        : value;
  }

  private static void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }
}
