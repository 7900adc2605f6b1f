package io.weir.cli.run;

import static io.weir.cli.common.TerminalText.count;

import io.weir.cli.common.TransferNames;
import io.weir.core.ExporterStatus;
import io.weir.spi.Agent;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.wire.history.Entry.Life;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What {@code weir run} says when its command has ended badly. Only the command's parent learns its
 * exit code, so that is judged by its agents: a finding stands, or in the last minute one has
 * exited with an error, has left transfers open, or has had one fail.
 */
final class LastWords {
  private static final long LAST_SECONDS = 60;

  private LastWords() {}

  /**
   * Returns no line if the command has ended well.
   *
   * @param ended when the command did, which may be long before the last snapshot
   */
  static List<String> of(Snapshot last, Instant ended, Optional<ExporterStatus> history) {
    Instant lately = ended.minusSeconds(LAST_SECONDS);
    List<String> lines = new ArrayList<>();
    last.findings()
        .forEach(it -> lines.add("At the end, " + it.kind().title() + " stood: " + it.evidence()));
    for (Agent agent : last.agents()) {
      long open = agent.figures().sum(Metrics.AGENT_LEFT_OPEN);
      Life.endOf(agent, Instant.EPOCH.plusNanos(last.epochNanos()))
          .filter(end -> end.time().isAfter(lately) && (open > 0 || end.event().equals("failed")))
          .ifPresent(
              end -> lines.add(end.describe() + ", with " + count(open, "transfer") + " open."));
    }
    List<ListedTransfer> failed =
        last.transfers().stream()
            .filter(it -> it.state() == ListedTransfer.State.FAILED)
            .filter(it -> Instant.EPOCH.plusNanos(it.endEpochNanos()).isAfter(lately))
            .toList();
    if (!failed.isEmpty()) {
      lines.add("In the last minute, at least " + TransferNames.of(failed) + " failed.");
    }
    if (!lines.isEmpty()) {
      lines.add(
          history
              .map(LastWords::whereIs)
              .orElse("To keep a history, add history to the exporters."));
    }
    return lines;
  }

  private static String whereIs(ExporterStatus history) {
    return history
        .endpoint()
        .map(folder -> "For the history, run: weir doctor " + forShell(Path.of(folder).toString()))
        .orElse("No history could be kept. Set history.dir to a folder that this user may write.");
  }

  private static String forShell(String word) {
    return word.matches("[\\w/.-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
