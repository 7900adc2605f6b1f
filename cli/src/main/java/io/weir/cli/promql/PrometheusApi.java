package io.weir.cli.promql;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.MalformedJsonException;
import io.weir.cli.scrape.Address;
import io.weir.cli.scrape.HttpPages;
import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.io.IOException;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.net.URI;
import java.net.URL;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Instant queries of a Prometheus, Thanos or Mimir. An answer is whole, or it is a failure. */
public final class PrometheusApi {
  interface Sink {
    void accept(StoredSeries series) throws IOException;
  }

  /** Prometheus's own default limit for a query. */
  private static final Duration TIMEOUT = Duration.ofMinutes(2);

  private static final int MAX_BYTES = 512 << 20;

  private static final String PAGES =
      "(/(api/v1(/query|/query_range|/otlp)?|graph|query|targets|alerts|rules|status|config|metrics))?/*$";
  private static final String WRONG_URL = "give the URL under which /api/v1/query lies";

  private final String base;
  private final URL url;
  private final HttpPages pages;

  public PrometheusApi(String base, @Nullable String token, @Nullable SSLSocketFactory tls)
      throws IOException {
    this.base = base;
    this.url = URI.create(base + "/api/v1/query").toURL();
    this.pages = new HttpPages(token, tls, WRONG_URL);
  }

  /** Returns the server's own URL, given that of any of its pages as a browser shows it. */
  public static String base(String typed) {
    // With an @ it stays whole and is refused, since the cut might lie within a password.
    String page = Setting.clean(typed).replaceFirst("^([^?#]*)[?#][^@]*$", "$1");
    return Address.parse(page).toString().replaceFirst("(?<![:/])" + PAGES, "");
  }

  /** Returns the time by the server's clock, which stamped the samples. Ours may be another. */
  public long nowMillis() throws IOException, InterruptedException {
    var seconds = new ArrayList<Double>();
    post("query=vector(time())", Duration.ofSeconds(10), it -> seconds.add(it.value()));
    if (seconds.isEmpty()) {
      throw new IOException("it does not tell the time; " + WRONG_URL);
    }
    return Math.round(seconds.get(0) * 1000);
  }

  /** Gives the sink one series at a time, so that a large answer is never whole on the heap. */
  void query(String promql, long atMillis, Sink sink) throws IOException, InterruptedException {
    // Thanos would pick a replica anew for each series and query, and so mix their sample times.
    String form =
        "dedup=false&partial_response=false&time=%s&query=%s"
            .formatted(BigDecimal.valueOf(atMillis, 3), URLEncoder.encode(promql, UTF_8));
    post(form, TIMEOUT, sink);
  }

  private void post(String form, Duration timeout, Sink sink)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    try (var in = pages.read(url, HttpPages.JSON, form, MAX_BYTES, deadline).unpack()) {
      read(new JsonReader(new InputStreamReader(in, UTF_8)), sink);
    } catch (MalformedJsonException
        | JsonParseException
        | IllegalStateException
        | NumberFormatException e) {
      throw new IOException("the answer is not that of a Prometheus; " + WRONG_URL);
    } catch (IOException e) {
      throw new IOException(pages.explain(e, url, timeout));
    }
  }

  /**
   * Reads the fields of the answer and of its object {@code data} as if they were of one object.
   */
  private static void read(JsonReader json, Sink sink) throws IOException {
    boolean hasResult = false;
    for (json.beginObject(); json.peek() != JsonToken.END_DOCUMENT; ) {
      switch (json.hasNext() ? json.nextName() : "}") {
        case "data" -> json.beginObject();
        case "}" -> json.endObject();
        case "result" -> {
          for (json.beginArray(); json.hasNext(); ) {
            sink.accept(new StoredSeries(json));
          }
          json.endArray();
          hasResult = true;
        }
        case "error" -> throw new IOException("it refused a query: " + brief(json.nextString()));
        case "warnings" -> refuse(JsonParser.parseReader(json));
        default -> json.skipValue();
      }
    }
    if (!hasResult) {
      throw new MalformedJsonException("no result");
    }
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
