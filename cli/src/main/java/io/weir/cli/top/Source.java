package io.weir.cli.top;

import io.weir.spi.Text;
import java.io.IOException;
import java.util.List;

/**
 * The latest of one endpoint.
 *
 * @param series those of the latest answer, however old
 * @param problem printable; why the latest attempt failed, or empty
 * @param silentSeconds the time from the latest answer, or from the start, to the latest attempt
 */
record Source(
    String url,
    List<Series> series,
    Health health,
    List<Listed> transfers,
    String problem,
    long silentSeconds) {
  private static final String CONNECTING = "connecting";

  static Source connecting(String url) {
    return new Source(url, List.of(), new Health(), List.of(), CONNECTING, 0);
  }

  static Source answered(String url, List<Series> series, Health health, List<Listed> transfers) {
    return new Source(url, series, health, transfers, "", 0);
  }

  Source lost(IOException cause, long seconds) {
    String why = Text.printable(String.valueOf(cause.getMessage()));
    return new Source(url, series, health, List.of(), why, seconds);
  }

  boolean isLive() {
    return problem.isEmpty();
  }

  boolean isLost() {
    return !isLive() && !problem.equals(CONNECTING);
  }
}
