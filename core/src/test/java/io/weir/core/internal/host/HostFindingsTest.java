package io.weir.core.internal.host;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.findings.Thresholds;
import io.weir.spi.Deltas;
import io.weir.spi.EventType;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Sketch;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class HostFindingsTest {
  private static final Labels HOST = Labels.of(Labels.HOSTNAME, "node-3");
  private static final Thresholds THRESHOLDS = new Thresholds(10e6, 500e3, 900e6);

  private final Sketch well = Sketch.healthy(2, 2);
  private final Sketch hung = Sketch.healthy(2, 2);
  private HostFindings findings = new HostFindings(HOST, THRESHOLDS, 128 << 20);
  private int readings;
  private long now;

  HostFindingsTest() {
    hung.to("prefill-0").forEach(link -> link.hangs(3, 25));
  }

  @Test
  void findingBeginsAndEndsWithTwoReadingsInARow() {
    Stream<Sketch> fleets = Stream.of(well, hung, well, hung, hung, well, hung, well, well);

    assertThat(fleets.map(fleet -> read(fleet).findings().size()))
        .containsExactly(0, 0, 0, 0, 1, 1, 1, 1, 0);
  }

  @Test
  void seriesOfAnEndedFindingIsZeroForFiveMinutes() {
    read(hung);
    Snapshot during = read(hung);
    read(well);
    Snapshot after = read(well);
    now += MINUTES.toNanos(5);

    Labels series = HOST.with(Labels.FINDING, "stuck").with(Labels.CULPRIT, "prefill-0");
    assertThat(during.sum(Metrics.FINDING_INFO, series)).isOne();
    assertThat(after.points(Metrics.FINDING_INFO))
        .singleElement()
        .matches(point -> point.labels().equals(series) && point.value() == 0);
    assertThat(read(well).points(Metrics.FINDING_INFO)).isEmpty();
  }

  @Test
  void deathCountsAtOnce() {
    well.agent("prefill-0").is("ended");
    Labels killed = HOST.with(Labels.AGENT_NAME, "prefill-0");
    Snapshot reading =
        Snapshot.builder()
            .addAll(well.after(0))
            .add(Metrics.AGENT_ENDED, killed.with(Labels.HOW, "killed"), 1, 4_000_000)
            .build();

    assertThat(headlines(findings.next(reading, 0, false))).containsExactly("died prefill-0");
  }

  @Test
  void findingThatBeginsAtOnceEndsTheOneThatItReplaces() {
    well.agent("prefill-0").is("stopped");
    read(well);
    read(well);
    assertThat(headlines(read(well))).containsExactly("stopped prefill-0");

    assertThat(headlines(findings.next(hung.after(readings), now, true)))
        .containsExactly("stuck prefill-0");
  }

  @Test
  void lastReadingCountsAtOnce() {
    assertThat(headlines(findings.next(hung.after(0), 0, true))).containsExactly("stuck prefill-0");
  }

  @Test
  void findingOutlivesEachChangeToItsSnapshotButItsIdsDoNot() {
    Snapshot verdict = findings.next(hung.after(0), 0, true);
    Snapshot joined = Snapshot.union(List.of(verdict, verdict), clash -> {});
    Snapshot changed = new Deltas().next(joined.withOnly(EnumSet.noneOf(EventType.class)));

    assertThat(changed.findings()).singleElement().asString().contains("25.0 s (cmpl-9f2c).");
    assertThat(changed.withoutTransferIds().findings())
        .singleElement()
        .asString()
        .contains("25.0 s.")
        .doesNotContain("cmpl");
  }

  @Test
  void collectorWithNoAgentIsBlindOnlyAfterAModelCouldHaveLoaded() {
    Snapshot.Builder empty =
        Snapshot.builder().add(Metrics.COLLECTOR_FILES, HOST.with(Labels.STATE, "exported"), 1, 0);

    assertThat(findings.next(empty.build(MINUTES.toNanos(14)), 0, true).findings()).isEmpty();
    assertThat(headlines(findings.next(empty.build(MINUTES.toNanos(16)), 0, true)))
        .containsExactly("blind node-3");
  }

  @Test
  void hostWithTooLittleHeapForItsLinksSaysThatItIsBlind() {
    findings = new HostFindings(HOST, THRESHOLDS, 50_000);
    read(hung);

    Snapshot verdict = read(hung);

    assertThat(headlines(verdict)).containsExactly("blind node-3");
    assertThat(verdict.findings().get(0).message()).contains("its 4 links", "-Xmx");
  }

  private Snapshot read(Sketch fleet) {
    now += SECONDS.toNanos(5);
    return findings.next(fleet.after(readings++), now, false);
  }

  private static List<String> headlines(Snapshot verdict) {
    return verdict.findings().stream().map(HostFindingsTest::headline).toList();
  }

  private static String headline(Finding finding) {
    return finding.kind().label() + " " + finding.culprit();
  }
}
