package io.weir.cli.top;

import io.weir.cli.top.Counts.Figure;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleFunction;
import org.jline.utils.AttributedString;

/** The text of a table's cells. A dash stands for what is unknown. */
final class Cells {
  private Cells() {}

  static String throughput(double bytesPerSecond) {
    return Double.isNaN(bytesPerSecond) ? "-" : Unit.BYTES.format(bytesPerSecond) + "/s";
  }

  static String exact(double count) {
    return Double.isNaN(count) ? "-" : new BigDecimal(count).toBigInteger().toString();
  }

  /** Above the last bucket only its bound is known, and that is never shown as a value. */
  static String quantile(Counts counts, double quantile) {
    String time = Unit.MICROSECONDS.format(counts.quantileMicros(quantile));
    return counts.isPastBuckets(quantile) ? ">" + time.replaceFirst("\\.0+ ", " ") : time;
  }

  /** Returns a time in the unit that suits it, up to hours. */
  static String time(double micros) {
    return micros < 60e6 ? Unit.MICROSECONDS.format(micros) : Unit.SECONDS.format(micros / 1e6);
  }

  /** Nothing waits where nothing is open. */
  static String longestWait(Counts counts) {
    double micros = counts.get(Figure.LONGEST_WAIT);
    return micros > 0 ? time(micros) : "-";
  }

  static String backend(Row row) {
    Subject.Peer peer = row.series().subject().peer();
    return peer == null || peer.backend().isBlank() ? "-" : Text.printable(peer.backend());
  }

  /** Breaks a text at spaces into lines of at most this width; a longer word is shortened. */
  static List<String> wrap(String text, int width) {
    var lines = new ArrayList<String>();
    var line = new StringBuilder();
    for (String word : text.split(" ", -1)) {
      if (!line.isEmpty() && width(line + " " + word) > width) {
        lines.add(line.toString());
        line.setLength(0);
      }
      line.append(line.isEmpty() ? "" : " ").append(shorten(word, width));
    }
    lines.add(line.toString());
    return lines;
  }

  /** A full ring loses events that nobody can count, so it shows as a word or a plus sign. */
  static String loss(Counts total, DoubleFunction<String> format) {
    double lost = total.get(Figure.EVENTS_LOST);
    if (total.get(Figure.RING_FULL) > 0) {
      return lost > 0 ? format.apply(lost) + "+" : "full";
    }
    return format.apply(lost);
  }

  /** Returns the number of terminal columns that the text takes. */
  static int width(String text) {
    return new AttributedString(text).columnLength();
  }

  static String left(String text, int width) {
    return text + " ".repeat(Math.max(0, width - width(text)));
  }

  static String right(String text, int width) {
    return " ".repeat(Math.max(0, width - width(text))) + text;
  }

  /** Cuts out the middle of what is too wide: ranks and addresses differ at their ends. */
  static String shorten(String text, int width) {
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
}
