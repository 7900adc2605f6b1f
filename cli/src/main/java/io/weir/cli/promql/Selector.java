package io.weir.cli.promql;

import static java.util.stream.Collectors.joining;

import com.google.gson.JsonPrimitive;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** PromQL's matchers of labels. Whatever text they are made of, it cannot leave their braces. */
public record Selector(List<String> matchers) {
  private static final Pattern MATCHER =
      Pattern.compile(
          "\\G\\s*+(?<name>(?!__)[a-zA-Z_]\\w*+)\\s*+(?<operator>=~?+|!~|!=)\\s*+"
              + "(?:(?<quoted>\"(?:[^\"\\\\]++|\\\\.)*+\"|'(?:[^'\\\\]++|\\\\.)*+')"
              + "|(?<bare>[^\\s,=\"'{}\u2018\u201c]++))\\s*+(?:,|\\z)");

  /**
   * Reads matchers with or without their braces, and their quotes, which a shell may have eaten.
   */
  public static Selector parse(List<String> options) {
    var matchers = new ArrayList<String>();
    for (String typed : options) {
      String text = Setting.clean(typed).replaceFirst("(?s)^\\{(.*)}$", "$1").strip();
      Matcher next = MATCHER.matcher(text);
      int end = -1;
      while (next.find()) {
        String value =
            next.group("bare") == null ? next.group("quoted") : quote(next.group("bare"));
        matchers.add(next.group("name") + next.group("operator") + value);
        end = next.end();
      }
      if (end < text.length()) {
        throw new SettingException(
            "Invalid --selector %s; give labels such as job=weir or 'cluster=~\"east|west\",job=\"weir\"'."
                .formatted(Text.quote(typed)));
      }
    }
    return new Selector(matchers);
  }

  /** Returns one that also asks for a label to match a regular expression. */
  Selector matching(String label, String regex) {
    String matcher = label + "=~" + quote(regex);
    return new Selector(Stream.concat(matchers.stream(), Stream.of(matcher)).toList());
  }

  /** Returns a regular expression for these values and no others. */
  static String anyOf(Stream<String> values) {
    return values.distinct().map(Pattern::quote).collect(joining("|"));
  }

  /** JSON's escapes are among PromQL's. */
  private static String quote(String value) {
    return new JsonPrimitive(value).toString();
  }

  @Override
  public String toString() {
    return "{" + String.join(",", matchers) + "}";
  }
}
