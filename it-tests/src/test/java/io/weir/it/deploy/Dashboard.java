package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Labels;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the dashboard's queries, with their variables filled in as Grafana fills them. */
final class Dashboard {
  private final PrometheusServer prometheus;
  private final Document json = Document.read("deploy/grafana/weir.json").get(0);
  private final Map<String, String> chosen = new HashMap<>();

  Dashboard(PrometheusServer prometheus) throws IOException {
    this.prometheus = prometheus;
    for (Document variable : variables()) {
      chosen.put(
          variable.text("name"),
          variable.text("current/value").replace("$__all", variable.text("allValue")));
    }
  }

  Dashboard with(String variable, String value) {
    assertThat(chosen.put(variable, value)).as(variable).isNotNull();
    return this;
  }

  List<Document> variables() {
    return json.list("templating/list");
  }

  List<Document> panels() {
    return json.list("panels").stream().filter(panel -> !panel.list("targets").isEmpty()).toList();
  }

  /** Returns each value, by its panel's title and its legend. */
  Map<String, Double> at(Instant time) throws IOException {
    var shown = new TreeMap<String, Double>();
    for (Document panel : panels()) {
      for (Document target : panel.list("targets")) {
        String legend = panel.text("title") + ": " + target.text("legendFormat");
        put(prometheus.query(query(target), time), legend, shown);
      }
    }
    return shown;
  }

  /** A rate spans four of the query's least steps, or else four of the data source's 15 s. */
  String query(Document target) {
    String step = target.text("interval").isEmpty() ? "15s" : fill(target.text("interval"));
    long window = 4 * Duration.parse("PT" + step.toUpperCase(Locale.ROOT)).toSeconds();
    return fill(target.text("expr").replace("$__rate_interval", window + "s"));
  }

  String fill(String text) {
    return Pattern.compile("\\$(\\w+)")
        .matcher(text)
        .replaceAll(name -> Matcher.quoteReplacement(chosen.get(name.group(1))));
  }

  /** Adds results under a legend such as {@code {{peer}}}, which must tell them apart. */
  static void put(Scrape results, String legend, Map<String, Double> shown) {
    results
        .samples()
        .forEach(
            (series, value) -> {
              Labels labels = series.labels();
              String key =
                  Pattern.compile("\\{\\{(\\w+)}}")
                      .matcher(legend)
                      .replaceAll(label -> labels.get(label.group(1)).orElse(""));
              assertThat(shown.put(key, value)).as("A second " + key).isNull();
            });
  }
}
