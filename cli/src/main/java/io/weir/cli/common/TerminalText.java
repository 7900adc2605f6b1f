package io.weir.cli.common;

import io.weir.spi.Finding;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jline.utils.AttributedString;

/** Fits text to the columns of a terminal, in which a character may take none, one or two. */
public final class TerminalText {
  /** The width of the column to the left of a finding's text, which holds its kind. */
  public static final int MARGIN =
      1 + Stream.of(Finding.Kind.values()).mapToInt(kind -> kind.title().length()).max().orElse(0);

  /** Stands where a finding's kind would, before what cannot be known. */
  public static final String NOTE = "NOTE";

  // In a table a longer cell is printed whole, but does not widen every other row.
  private static final int MAX_PADDING = 64;

  private TerminalText() {}

  /**
   * Returns a line for each row, with two spaces or more between its cells.
   *
   * @param rows the titles, and then any number of rows as long
   * @param textColumns how many of the first columns are set to the left
   */
  public static List<String> table(List<List<String>> rows, int textColumns) {
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, i -> Math.max(widths[i], Math.min(width(row.get(i)), MAX_PADDING)));
    }
    var lines = new ArrayList<String>();
    for (List<String> row : rows) {
      var line = new StringJoiner("  ");
      for (int i = 0; i < widths.length; i++) {
        line.add(i < textColumns ? left(row.get(i), widths[i]) : right(row.get(i), widths[i]));
      }
      lines.add(line.toString());
    }
    return lines;
  }

  /** Returns a line that has a title, or none, in its margin. */
  public static String titled(String title, String text) {
    return left(title, MARGIN) + text;
  }

  /** Returns the number of terminal columns that the text takes. */
  public static int width(String text) {
    return new AttributedString(text).columnLength();
  }

  public static String left(String text, int width) {
    return text + " ".repeat(Math.max(0, width - width(text)));
  }

  public static String right(String text, int width) {
    return " ".repeat(Math.max(0, width - width(text))) + text;
  }

  /** Returns the text in exactly this many columns, set to the left. */
  public static String fit(String text, int width) {
    return left(shorten(text, width), width);
  }

  /** Cuts out the middle of what is too wide: ranks and addresses differ at their ends. */
  public static String shorten(String text, int width) {
    int length = width(text);
    if (length <= width) {
      return text;
    }
    if (width < 1) {
      return "";
    }
    var whole = new AttributedString(text);
    String tail = whole.columnSubSequence(length - (width - 1) / 2, length).toString();
    String head = whole.columnSubSequence(0, Math.max(0, width - 1 - width(tail))).toString();
    return new AttributedString(head + "~" + tail).columnSubSequence(0, width).toString();
  }

  /**
   * Returns a heading, and beside it text that breaks at spaces to fit from a column to a width.
   */
  public static List<String> wrap(String heading, int column, String text, int width) {
    var lines = new ArrayList<String>();
    String line = heading;
    for (String word : text.split(" +", -1)) {
      if (width(line) >= column && width(line + " " + word) > width) {
        lines.add(line);
        line = "";
      }
      line = left(line + " ", column) + word;
    }
    lines.add(line);
    return lines;
  }

  /** Returns a count with its noun, such as {@code 2 agents}. */
  public static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }
}
