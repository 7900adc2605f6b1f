package io.weir.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.ExporterStatus;
import io.weir.spi.Agent;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class LastWordsTest {
  private static final Labels AGENT =
      Labels.of(Labels.HOSTNAME, "gpu-1").with(Labels.AGENT_NAME, "decode");
  private static final long SECOND = 1_000_000_000;
  private static final long END = 1000 * SECOND;

  private final Snapshot.Builder last = Snapshot.builder();

  @Test
  void engineThatWasToldToStopGetsNoneForWhatIsLongPast() {
    last.add(ended("killed", 0, 0)).add(failure(END - 120 * SECOND));

    assertThat(words(Optional.empty())).isEmpty();
  }

  @Test
  void findingsOpenTransfersAndFailuresAreToldAndThenTheHistory() {
    var stuck = new Finding(Finding.Kind.STUCK, "prefill", "prefill is stopped.", "Resume it.");
    last.add(stuck, stuck).add(ended("killed", 0, 3)).add(failure(END - SECOND));

    assertThat(words(history(URI.create("file:///srv/my%20state/weir/"))))
        .containsExactly(
            "At the end, STUCK stood: prefill is stopped.",
            "decode (gpu-1) was killed or crashed, with 3 transfers open.",
            "In the last minute, at least 1 transfer (cmpl-7) failed.",
            "For the history, run: weir doctor '/srv/my state/weir'");
  }

  @Test
  void agentThatFailedLongBeforeIsNotTheEnd() {
    last.add(ended("failed", 3_600_000_000L, 3));

    assertThat(words(Optional.empty())).isEmpty();
  }

  @Test
  void historyThatWasNotKeptIsNotPromised() {
    last.add(ended("failed", 0, 0));

    assertThat(words(Optional.empty())).last().asString().startsWith("To keep a history");
    assertThat(words(history(null))).last().asString().startsWith("No history could be kept.");
  }

  private List<String> words(Optional<ExporterStatus> history) {
    return LastWords.of(last.build(END), Instant.EPOCH.plusNanos(END), history);
  }

  private static Optional<ExporterStatus> history(URI folder) {
    return Optional.of(
        new ExporterStatus(
            "history", ExporterStatus.State.CLOSED, Optional.empty(), Optional.ofNullable(folder)));
  }

  private static Agent ended(String how, long agoMicros, long open) {
    return new Agent(
        AGENT,
        Figures.builder(0)
            .add(Metrics.AGENT_STATE, Labels.of(Labels.STATE, "ended"), 1)
            .add(Metrics.AGENT_ENDED, Labels.of(Labels.HOW, how), agoMicros)
            .add(Metrics.AGENT_LEFT_OPEN, open)
            .build());
  }

  private static ListedTransfer failure(long epochNanos) {
    return ListedTransfer.builder(AGENT, "ucx", "prefill", Direction.RX)
        .id("cmpl-7-0123abcd:1")
        .failed(10, epochNanos, Cause.REMOTE_DISCONNECT)
        .build();
  }
}
