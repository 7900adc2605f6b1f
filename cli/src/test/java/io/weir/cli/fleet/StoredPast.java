package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonPrimitive;
import io.weir.spi.Family;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Instant;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * Writes a made-up past into a real Prometheus, sample for sample as scrapes would have. A target
 * is labels such as {@code job=weir,instance=a}, and a time is in seconds before the end.
 *
 * @param common the labels of every series, by which several pasts can share one server
 */
record StoredPast(URI receiver, Labels common, Instant end) {
  private static final String STALE = "\"flags\":1";

  void put(String target, int ago, Snapshot snapshot) throws IOException {
    var metrics = new StringJoiner(",");
    for (Family family : snapshot.families()) {
      for (Point point : family.points()) {
        Labels labels = scraped(point.labels(), labels(target));
        if (point.distribution() == null) {
          metrics.add(metric(family.descriptor().name(), labels, ago, value(point.value())));
        } else {
          String sum = value(point.histogram().sum());
          Labels all = labels.with(Labels.LE, "+Inf");
          metrics.add(metric(family.descriptor().sumName(), labels, ago, sum));
          metrics.add(metric(family.descriptor().bucketName(), all, ago, value(point.value())));
        }
      }
    }
    push(metrics.toString());
  }

  void up(String target, int ago, int value) throws IOException {
    push(metric("up", labels(target), ago, value(value)));
  }

  /** Does what Prometheus does when discovery no longer lists a target. */
  void remove(String target, int ago) throws IOException {
    push(metric("up", labels(target), ago, value(0) + "," + STALE));
  }

  private Labels labels(String target) {
    Labels labels = common;
    for (String pair : target.split(",", -1)) {
      labels = labels.with(pair.split("=", 2)[0], pair.split("=", 2)[1]);
    }
    return labels;
  }

  private static Labels scraped(Labels own, Labels target) {
    Labels all = target;
    for (int i = 0; i < own.size(); i++) {
      String prefix = target.get(own.name(i)).isPresent() ? "exported_" : "";
      all = all.with(prefix + own.name(i), own.value(i));
    }
    return all;
  }

  private static String value(long value) {
    return "\"asDouble\":" + value;
  }

  private String metric(String name, Labels labels, int ago, String value) {
    String attributes =
        IntStream.range(0, labels.size())
            .mapToObj(
                i ->
                    "{\"key\":\"%s\",\"value\":{\"stringValue\":%s}}"
                        .formatted(labels.name(i), new JsonPrimitive(labels.value(i))))
            .collect(joining(","));
    return """
    {"name":"%s","gauge":{"dataPoints":[{"attributes":[%s],"timeUnixNano":"%s000000",%s}]}}
    """
        .formatted(name, attributes, end.minusSeconds(ago).toEpochMilli(), value);
  }

  private void push(String metrics) throws IOException {
    var http = (HttpURLConnection) URI.create(receiver + "/v1/metrics").toURL().openConnection();
    http.setRequestProperty("Content-Type", "application/json");
    http.setDoOutput(true);
    String request = "{\"resourceMetrics\":[{\"scopeMetrics\":[{\"metrics\":[" + metrics + "]}]}]}";
    http.getOutputStream().write(request.getBytes(UTF_8));
    assertThat(http.getResponseCode()).isEqualTo(200);
    http.disconnect();
  }
}
