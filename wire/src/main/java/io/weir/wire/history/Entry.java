package io.weir.wire.history;

import io.weir.spi.Finding;
import io.weir.spi.ListedTransfer;
import java.time.Instant;
import java.util.List;

/** One line of a history's log. The names of these records and their components are the format. */
public sealed interface Entry {
  int VERSION = 1;

  /** Returns when it happened. */
  Instant time();

  /**
   * Begins each log.
   *
   * @param writer the same in all the logs of one exporter, and in no other
   */
  record Opened(Instant time, int version, String writer, String host) implements Entry {}

  /**
   * An agent's start or end.
   *
   * @param pid empty if it is not known
   * @param event {@link #STARTED}, or how it ended: closed, exited, failed, killed or ended
   */
  record Life(Instant time, String agent, String pid, String event) implements Entry {
    public static final String STARTED = "started";
  }

  /**
   * The beginning of a finding. Each later log repeats it while it stands.
   *
   * @param local whether the culprit is on the writer's host, and not a peer known only by name
   * @param snapshot the name of a file beside the log, which may have been removed
   */
  record Began(
      Instant time,
      Finding.Kind finding,
      String culprit,
      String evidence,
      String evidenceWithoutIds,
      String advice,
      boolean local,
      String snapshot)
      implements Entry {}

  /** More of the transfers behind a finding that stands. */
  record Hurt(Instant time, Finding.Kind finding, String culprit, List<ListedTransfer> transfers)
      implements Entry {}

  /** The end of a finding. */
  record Ended(Instant time, Finding.Kind finding, String culprit) implements Entry {}

  /**
   * Shows that the writer was watching, so that silence is not taken for health.
   *
   * @param agents those that have not ended
   * @param transfers those that have ended since the last such entry
   * @param last whether the writer is closing
   */
  record Pulse(Instant time, int agents, long transfers, boolean last) implements Entry {}
}
