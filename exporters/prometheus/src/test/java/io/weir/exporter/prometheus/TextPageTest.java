package io.weir.exporter.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;
import static org.assertj.core.api.Assertions.assertThat;

import io.prometheus.metrics.expositionformats.OpenMetricsTextFormatWriter;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Direction;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.Unit;
import io.weir.testkit.FakeAgent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TextPageTest {
  @ParameterizedTest
  @CsvSource({
    "TEXT, CLASSIC, false",
    "TEXT, NATIVE_FOR_PEERS, true",
    "OPENMETRICS, CLASSIC, false",
    "OPENMETRICS, BOTH, true",
    "OPENMETRICS, NATIVE_FOR_PEERS, false"
  })
  void pageIsWhatTheClientWouldWrite(Format format, PageLayout.Buckets buckets, boolean distinct)
      throws IOException {
    var page =
        new MetricsPage(everything(), new PageLayout(buckets, distinct), format, Assertions::fail);
    var ours = new ByteArrayOutputStream();
    var clients = new ByteArrayOutputStream();

    page.write(Set.of(), ours);

    (format == Format.TEXT
            ? PrometheusTextFormatWriter.create()
            : OpenMetricsTextFormatWriter.create())
        .write(clients, new ClientModel(page).all());
    assertThat(withSeriesSorted(ours)).isEqualTo(withSeriesSorted(clients));
    assertThat(ours.toString(UTF_8).contains(" # {id=")).isEqualTo(format == Format.OPENMETRICS);
  }

  @Test
  void histogramWithTheLabelOfItsBucketsCostsOnlyItself() throws IOException {
    Histogram one = Histogram.of(new double[0], new long[] {1}, 9);
    Snapshot snapshot =
        Snapshot.builder()
            .add(own(Kind.HISTOGRAM, "own_sizes", ""), Labels.of(Labels.LE, "x"), 0, one)
            .add(own(Kind.GAUGE, "own_size", ""), Labels.EMPTY, 0, 1)
            .build();
    List<String> warnings = new ArrayList<>();
    var text = new ByteArrayOutputStream();

    new MetricsPage(snapshot, PageLayout.DEFAULT, Format.TEXT, warnings::add).write(Set.of(), text);

    assertThat(text.toString(UTF_8)).isEqualTo("# TYPE own_size gauge\nown_size 1.0\n");
    assertThat(warnings).singleElement().asString().contains("own_sizes", "label le");
  }

  /** Only the order of a family's series may differ. That of each series' own lines stays. */
  private static List<String> withSeriesSorted(ByteArrayOutputStream page) {
    List<String> lines = new ArrayList<>();
    for (String part : page.toString(UTF_8).split("(?m)^(?=#)", -1)) {
      List<String> own = List.of(part.split("\n", -1));
      lines.add(own.get(0));
      own.stream().skip(1).sorted(comparing(TextPageTest::labelsOf)).forEach(lines::add);
    }
    return lines;
  }

  private static String labelsOf(String line) {
    return line.replaceFirst("^\\w*\\{?", "").replaceFirst(",?\\ble=\".*|}? \\S+$", "");
  }

  private static Snapshot everything() {
    FakeAgent agent = Fixtures.busyAgent();
    Metrics.all().forEach(family -> agent.add(family, 7));
    for (long ended : List.of(0L, 5_000_000L, 1_800_000_000_050_000_000L)) {
      long micros = 70 + ended / 1000 % 999_999;
      agent.transfer(Link.labels("tcp", "b"), Direction.RX, 1, 0, micros);
      agent.list(
          ListedTransfer.builder(agent.labels(), "tcp", "b", Direction.RX)
              .done(micros, ended)
              .id(Fixtures.AWKWARD_NAME)
              .trace("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331")
              .build());
    }
    Histogram sizes = Histogram.of(new double[] {-1, 0.0001, 1e18}, new long[] {0, 1, 2, 3}, 9);
    return Snapshot.builder()
        .addAll(agent.snapshot())
        .addGauge(own(Kind.GAUGE, "own_created", "A \"ratio\"\n\\."), Labels.EMPTY, 0, 0.00042)
        .add(own(Kind.COUNTER, "own_info_total", ""), Labels.EMPTY, 0, Long.MAX_VALUE)
        .add(own(Kind.HISTOGRAM, "own_sizes", "Sizes."), Labels.EMPTY, 0, sizes)
        .build();
  }

  private static Descriptor own(Kind kind, String name, String help) {
    return Descriptor.of(kind, name, Unit.NONE, help);
  }
}
