package io.weir.exporter.history;

import static io.weir.exporter.history.SimulatedHost.START;
import static io.weir.spi.Finding.Kind.FAILING;
import static io.weir.spi.Finding.Kind.LEAK;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Figures;
import io.weir.spi.Link;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import io.weir.wire.history.Incident;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The history's bound. */
class WeekTest {
  private static final long BOUND = 64 << 20;
  private static final int INCIDENTS = 7 * 24 * 4;

  @TempDir Path folder;

  /** Every quarter of an hour a peer fails more transfers than are kept. */
  @Test
  void weekOfTwoWritersKeepsToTheBoundAndKeepsTheLatestWhole() throws IOException {
    Path notes = Files.writeString(folder.resolve("notes.txt"), "the user's own");
    var quiet = new SimulatedHost(folder, "gpu-1", "quiet", "prefill");
    var loud = new SimulatedHost(folder, "gpu-1", "loud", "prefill");
    var noise = new byte[70_000];
    new Random(1).nextBytes(noise);
    // This name makes each snapshot as large as a busy host's.
    loud.links.add(
        new Link(Link.labels("ucx", Base64.getEncoder().encodeToString(noise)), Figures.EMPTY));
    quiet.begin(LEAK, "quiet");

    for (int incident = 0; incident < INCIDENTS; incident++) {
      for (int i = 0; i < 100; i++) {
        loud.failWith("prefill", ("cmpl-" + UUID.randomUUID()).repeat(3));
      }
      loud.begin(FAILING, "prefill").pass(60).end().transfers.clear();
      loud.pass(14 * 60);
      quiet.pass(15 * 60);
      if (incident % 24 == 0) {
        assertThat(bytes()).isLessThanOrEqualTo(BOUND);
      }
    }
    loud.exit("exited");
    quiet.exit("exited");

    assertThat(bytes()).isBetween(BOUND * 3 / 4, BOUND);
    assertThat(notes).exists();
    List<Incident> incidents = History.read(List.of(folder), Instant.EPOCH).incidents();
    assertThat(incidents.get(0).finding().kind()).isEqualTo(LEAK);
    assertThat(incidents.get(0).began()).as("It is older than any log").isEqualTo(START);
    assertThat(incidents.get(0).snapshot()).isEmpty();
    List<Incident> rest = incidents.subList(1, incidents.size());
    assertThat(rest)
        .hasSizeBetween(INCIDENTS / 2, INCIDENTS - 1)
        .allMatch(it -> it.finding().kind() == FAILING && it.ended().isPresent());
    Incident last = rest.get(rest.size() - 1);
    assertThat(last.began()).isEqualTo(START.plus(Duration.ofDays(7).minusMinutes(15)));
    assertThat(last.transfers()).hasSize(StandingFinding.MOST_TRANSFERS);
    assertThat(last.snapshot()).isPresent();
  }

  private long bytes() throws IOException {
    return HistoryFolder.files(folder, Pattern.compile(".*")).stream()
        .mapToLong(it -> it.toFile().length())
        .sum();
  }
}
