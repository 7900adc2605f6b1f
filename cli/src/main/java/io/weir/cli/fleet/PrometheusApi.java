package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.MalformedJsonException;
import io.weir.cli.promql.StoredSeries;
import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.URI;
import java.net.URL;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.function.Consumer;

/** Instant queries of a Prometheus, Thanos or Mimir. An answer is whole, or it is a failure. */
final class PrometheusApi {
  /** Prometheus's own default limit for a query. */
  private static final Duration TIMEOUT = Duration.ofMinutes(2);

  private static final int MAX_BYTES = 512 << 20;

  private static final String PAGES =
      "(/(api/v1(/query|/query_range|/otlp)?|graph|query|targets|alerts|rules|status|config|metrics))?/*$";
  private static final String WRONG_URL = "; give the URL under which /api/v1/query lies";

  private final String base;
  private final URL url;
  private final HttpPages pages;

  PrometheusApi(String base, HttpPages pages) throws IOException {
    this.base = base;
    this.url = URI.create(base + "/api/v1/query").toURL();
    this.pages = pages;
  }

  /** Returns the server's own URL, given that of any of its pages as a browser shows it. */
  static String base(String typed) {
    // With an @ it stays whole and is refused, since the cut might lie within a password.
    String page = Setting.clean(typed).replaceFirst("^([^?#]*)[?#][^@]*$", "$1");
    return Address.parse(page).toString().replaceFirst("(?<![:/])" + PAGES, "");
  }

  /** Returns the time by the server's clock, which stamped the samples. Ours may be another. */
  long nowMillis() throws IOException, InterruptedException {
    var seconds = new ArrayList<Double>();
    post("query=vector(time())", MetricsEndpoint.TIMEOUT, it -> seconds.add(it.value()));
    if (seconds.isEmpty()) {
      throw new IOException("it does not tell the time" + WRONG_URL);
    }
    return Math.round(seconds.get(0) * 1000);
  }

  /** Gives the sink one series at a time, so that a large answer is never whole on the heap. */
  void query(String promql, long atMillis, Consumer<StoredSeries> sink)
      throws IOException, InterruptedException {
    // Thanos would pick a replica anew for each series and query, and so mix their sample times.
    String form =
        "dedup=false&partial_response=false&time=%s&query=%s"
            .formatted(BigDecimal.valueOf(atMillis, 3), URLEncoder.encode(promql, UTF_8));
    post(form, TIMEOUT, sink);
  }

  private void post(String form, Duration timeout, Consumer<StoredSeries> sink)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    try (var json = new JsonReader(pages.post(url, form, MAX_BYTES, deadline).text(MAX_BYTES))) {
      read(json, sink);
    } catch (MalformedJsonException
        | JsonParseException
        | IllegalStateException
        | NumberFormatException e) {
      throw new IOException("the answer is not that of a Prometheus" + WRONG_URL);
    } catch (IOException e) {
      // These remedies are for an agent's endpoint.
      throw new IOException(
          pages
              .explain(e, url, timeout)
              .replaceFirst("^(HTTP 404|the answer is not JSON).*", "$1" + WRONG_URL)
              .replace("start the agent, or check", "check"));
    }
  }

  private static void read(JsonReader json, Consumer<StoredSeries> sink) throws IOException {
    boolean hasResult = false;
    json.beginObject();
    while (json.hasNext()) {
      switch (json.nextName()) {
        case "data" -> hasResult = readData(json, sink);
        case "error" -> throw new IOException("it refused a query: " + brief(json.nextString()));
        case "warnings" -> refuse(JsonParser.parseReader(json));
        default -> json.skipValue();
      }
    }
    if (!hasResult) {
      throw new MalformedJsonException("no result");
    }
  }

  private static boolean readData(JsonReader json, Consumer<StoredSeries> sink) throws IOException {
    boolean hasResult = false;
    json.beginObject();
    while (json.hasNext()) {
      if (json.nextName().equals("result")) {
        hasResult = true;
        json.beginArray();
        while (json.hasNext()) {
          sink.accept(StoredSeries.read(json));
        }
        json.endArray();
      } else {
        json.skipValue();
      }
    }
    json.endObject();
    return hasResult;
  }

  /** A series that one sample lacks would seem to have gained its whole total by the next. */
  private static void refuse(JsonElement warnings) throws IOException {
    if (warnings instanceof JsonArray all && !all.isEmpty()) {
      throw new IOException("its answer may lack series: " + brief(all.get(0).getAsString()));
    }
  }

  private static String brief(String words) {
    return Text.abbreviate(words, 300);
  }

  @Override
  public String toString() {
    return base;
  }
}
