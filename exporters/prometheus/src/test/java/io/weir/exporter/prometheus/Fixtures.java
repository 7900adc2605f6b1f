package io.weir.exporter.prometheus;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import io.weir.spi.Settings;
import io.weir.spi.SnapshotSource;
import io.weir.testing.Child;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape.Series;
import io.weir.testing.Tool;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** What this package's tests share. */
final class Fixtures {
  static final String AWKWARD_NAME = "a \"b\" \\n\n{c=d,e} # é预🚀\\";

  private Fixtures() {}

  /** Returns an agent with an awkward name and a value in nearly every series. */
  static FakeAgent busyAgent() {
    return new FakeAgent(AWKWARD_NAME).work(new Random(1), 500);
  }

  /** Returns settings for a free loopback port, and then these names and values. */
  static Settings settings(Object... pairs) {
    var context = new FakeContext(new FakeAgent("unused"));
    context.set("prometheus.port", "0").set("prometheus.local", "yes");
    for (int i = 0; i < pairs.length; i += 2) {
      context.set(pairs[i].toString(), pairs[i + 1].toString());
    }
    return context.settings();
  }

  static Exporter serve(SnapshotSource source, Object... settings) throws IOException {
    return PrometheusEndpoint.of(settings(settings)).serve(source);
  }

  static int port(Exporter serving) {
    return serving.endpoint().orElseThrow().getPort();
  }

  /** Starts a Prometheus that takes native histograms, which makes it ask for protobuf. */
  static PrometheusServer prometheusOnProtobuf(Path folder, int port) throws IOException {
    String yaml =
        """
        global: {scrape_interval: 1s}
        scrape_configs: [{job_name: weir, static_configs: [{targets: ['127.0.0.1:%s']}]}]
        """
            .formatted(port);
    return PrometheusServer.startVersion2(folder, yaml, "--enable-feature=native-histograms");
  }

  /** Starts a tool and gives it all of its input. */
  static Child pipe(byte[] input, String... command) throws IOException {
    Child child = Child.start(Child.command(command));
    try (OutputStream in = child.process().getOutputStream()) {
      in.write(input);
    }
    return child;
  }

  /** Returns the samples that the Python client's strict parser finds in OpenMetrics. */
  static Map<Series, Double> parseStrictly(byte[] openMetrics) throws Exception {
    var samples = new HashMap<Series, Double>();
    try (Child parser = pipe(openMetrics, Tool.OPENMETRICS_PARSER.require().toString())) {
      assertThat(parser.awaitExit()).as(parser.err()).isZero();
      for (String line : parser.out().lines().toList()) {
        String[] fields = line.split("\t", -1);
        samples.put(new Series(fields[1], labels(fields[2])), Double.valueOf(fields[3]));
      }
    }
    return samples;
  }

  private static Labels labels(String json) {
    Labels labels = Labels.EMPTY;
    for (var label : JsonParser.parseString(json).getAsJsonObject().entrySet()) {
      String value = label.getValue().getAsString();
      if (label.getKey().equals(Labels.LE) && !value.equals("+Inf")) {
        value = new BigDecimal(value).stripTrailingZeros().toPlainString();
      }
      labels = labels.with(label.getKey(), value);
    }
    return labels;
  }
}
