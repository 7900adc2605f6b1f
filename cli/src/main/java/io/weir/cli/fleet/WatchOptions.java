package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.temporal.ChronoUnit.SECONDS;

import io.weir.cli.common.ExportOptions;
import io.weir.cli.common.TimeConverter;
import io.weir.cli.promql.PrometheusApi;
import io.weir.cli.promql.Selector;
import io.weir.cli.scrape.Address;
import io.weir.findings.Thresholds;
import io.weir.spi.Finding;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import io.weir.wire.SecretFile;
import io.weir.wire.Tls;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments that {@code top} and {@code doctor} share. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class WatchOptions {
  /** Each endpoint has a thread or two. */
  static final int MAX_ENDPOINTS = 2000;

  static final int MAX_FILE_BYTES = 1 << 20;

  private static final Duration SHORTEST = Duration.ofMillis(100);
  private static final Duration LONGEST = Duration.ofHours(1);

  @Parameters(
      arity = "0..*",
      paramLabel = "URL",
      description =
          "A URL, HOST:PORT, or a port on this machine, of Weir, NIXL, vLLM or SGLang. Default: "
              + ExportOptions.PORT
              + ", and the next ones that a weir run has taken.")
  public List<String> addresses = new ArrayList<>();

  private List<LocalRun> runs = List.of();

  @Option(
      names = "--stuck-after",
      paramLabel = "TIME",
      defaultValue = "10s",
      description = "A transfer that waits longer is stuck. Default: ${DEFAULT-VALUE}.")
  String stuckAfter;

  @Option(
      names = "--late-after",
      paramLabel = "TIME",
      defaultValue = "500ms",
      description =
          "An agent polls late if the mean gap before its last poll of a transfer is"
              + " longer. Default: ${DEFAULT-VALUE}.")
  String lateAfter;

  @Option(
      names = "--prometheus",
      paramLabel = "URL",
      description = "Read the fleet from this Prometheus, Thanos or Mimir, in place of endpoints.")
  public @Nullable String prometheus;

  @Option(
      names = "--selector",
      paramLabel = "LABELS",
      description = "Read only its series with these labels, such as job=weir,cluster=east.")
  List<String> selectors = new ArrayList<>();

  @Option(
      names = "--at",
      paramLabel = "TIME",
      converter = TimeConverter.class,
      description = "Read what it held then, such as " + TimeConverter.EXAMPLES + ".")
  @Nullable Instant at;

  @Option(names = "--token-file", paramLabel = "FILE", description = "Send this bearer token.")
  public @Nullable Path tokenFile;

  @Option(names = "--ca-file", paramLabel = "FILE", description = "Trust these PEM certificates.")
  @Nullable Path caFile;

  public Thresholds thresholds() {
    return new Thresholds(
        (double) time("--stuck-after", stuckAfter).toNanos() / 1000,
        (double) time("--late-after", lateAfter).toNanos() / 1000);
  }

  /** Takes the folders of histories out of the arguments. */
  public List<Path> takeFolders() {
    List<String> folders = addresses.stream().filter(History::isFolder).toList();
    addresses.removeAll(folders);
    return folders.stream()
        .flatMap(word -> HistoryFolder.SETTING.parse(word, "the arguments").stream())
        .toList();
  }

  /** Returns each endpoint once, since its agents would otherwise count twice. */
  public List<Source> endpoints() throws IOException {
    String token = tokenFile == null ? null : token(tokenFile);
    if (prometheus != null) {
      if (!addresses.isEmpty()) {
        throw new SettingException(
            "--prometheus takes the place of other URLs. Put quotes around a value with spaces.");
      }
      String base = PrometheusApi.base(prometheus);
      var api = new PrometheusApi(base, token, tls(List.of(base)));
      return List.of(new PrometheusSource(api, Selector.parse(selectors), at));
    }
    if (at != null || !selectors.isEmpty()) {
      throw new SettingException("--at and --selector need --prometheus URL.");
    }
    if (addresses.isEmpty()) {
      runs = LocalRun.all();
      addresses =
          Stream.concat(
                  Stream.of(ExportOptions.PORT), runs.stream().flatMap(it -> it.ports().stream()))
              .filter(port -> port >= ExportOptions.PORT && port <= ExportOptions.LAST_PORT)
              .sorted()
              .map(String::valueOf)
              .toList();
    }
    if (addresses.size() > MAX_ENDPOINTS) {
      throw new SettingException(
          "Give at most %s endpoints, not %s. For more, use --prometheus URL."
              .formatted(MAX_ENDPOINTS, addresses.size()));
    }
    // By text, since URL.equals looks hosts up.
    var urls = new LinkedHashMap<String, URL>();
    addresses.stream().map(Address::parse).forEach(url -> urls.put(url.toString(), url));
    SSLSocketFactory tls = tls(urls.keySet());
    return urls.values().stream().<Source>map(url -> new MetricsEndpoint(url, token, tls)).toList();
  }

  private @Nullable SSLSocketFactory tls(Collection<String> urls) throws IOException {
    for (String url : urls) {
      if (caFile != null && !url.startsWith("https:")) {
        throw new SettingException(
            "--ca-file needs a URL that starts with https://, not " + Address.shown(url));
      }
    }
    return caFile == null ? null : trusting(caFile);
  }

  /** Returns a finding for each run that {@link #endpoints} looked for, and found on no port. */
  public List<Finding> unseenRuns() {
    return runs.stream().filter(run -> run.ports().isEmpty()).map(LocalRun::blindness).toList();
  }

  /** Reads an option's time, in which a bare number is seconds. */
  public static Duration time(String option, String text) {
    Setting<Duration> any = Setting.duration("time", "0s", SECONDS, Duration.ZERO, "");
    try {
      Duration time = any.parse(text, option);
      if (time.compareTo(SHORTEST) >= 0 && time.compareTo(LONGEST) <= 0) {
        return time;
      }
    } catch (SettingException e) {
      // Its message would offer values that are out of range here.
    }
    throw new SettingException(
        "Invalid %s %s; give a time from 100ms to 1h, such as 2s."
            .formatted(option, Text.quote(Text.withoutCredentials(text))));
  }

  /** Returns the token in a file. No message quotes what the file holds. */
  static String token(Path file) throws IOException {
    String token =
        new String(read("--token-file", file), UTF_8).replaceFirst("^\ufeff", "").strip();
    if (token.isEmpty() || !token.chars().allMatch(c -> c > ' ' && c <= '~')) {
      throw new SettingException(
          "--token-file " + file + " must hold the token alone: one word of ASCII, in UTF-8.");
    }
    return token;
  }

  /** Returns sockets that trust the certificates in a PEM file, and no others. */
  static SSLSocketFactory trusting(Path file) throws IOException {
    return Tls.trusting(new SecretFile("--ca-file", file), read("--ca-file", file));
  }

  /** Unlike {@link SecretFile}, it reads once, and so can take a pipe. */
  private static byte[] read(String option, Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new SettingException(option + " " + file + " is a folder; name a file.");
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      if (bytes.length > MAX_FILE_BYTES) {
        throw new SettingException(option + " " + file + " is larger than 1 MiB.");
      }
      return bytes;
    }
  }
}
