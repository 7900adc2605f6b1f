package io.weir.core.internal.config;

import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Parses the classic bounds of a histogram. */
public final class BucketBounds {
  public static final int MAX = 128;

  private static final Pattern REAL =
      Pattern.compile("\\+?(\\d++\\.?\\d*+|\\.\\d++)([eE][-+]?\\d++)?");

  private BucketBounds() {}

  public static List<Double> parse(String text) {
    List<Double> bounds = new ArrayList<>();
    String previous = "0";
    for (String item : Setting.split(text)) {
      double bound = REAL.matcher(item).matches() ? Double.parseDouble(item) : Double.NaN;
      if (!Double.isFinite(bound)) {
        throw new IllegalArgumentException(Text.quote(item) + " is not a positive, finite number");
      }
      if (bound <= Double.parseDouble(previous)) {
        throw new IllegalArgumentException(item + " is not above " + previous);
      }
      bounds.add(bound);
      previous = item;
    }
    if (bounds.isEmpty() || bounds.size() > MAX) {
      throw new IllegalArgumentException("it has " + bounds.size() + " bounds");
    }
    return List.copyOf(bounds);
  }
}
