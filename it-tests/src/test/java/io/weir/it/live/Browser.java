package io.weir.it.live;

import static io.weir.it.live.Live.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.sun.security.auth.module.UnixSystem;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Tool;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/**
 * Headless Chromium, driven over WebDriver. It can reach nothing but loopback. Selenium would bring
 * an OpenTelemetry of its own to the tests of Weir's.
 */
final class Browser implements AutoCloseable {
  /** A name that resolves to loopback, as another site can make its own do. */
  static final String OTHER_SITE = "other.example";

  static final boolean TAKES_PICTURES = Boolean.getBoolean("page.shots");

  private static final Path SHOTS = Project.file("it-tests/target/page-shots");
  private static final int WIDE = 1200;
  private static final int NARROW = 390;
  private static final String ENTER = "\ue007";

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final Child driver;
  private String session;

  private Browser(Child driver) {
    this.driver = driver;
    String port = driver.awaitOutput("successfully on port (\\d+)\\.").group(1);
    this.session = "http://127.0.0.1:" + port + "/session";
  }

  static Browser start(Path home) throws IOException, InterruptedException {
    var flags =
        new ArrayList<>(
            List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-first-run",
                "--no-proxy-server",
                "--hide-scrollbars",
                "--user-data-dir=" + home.resolve("profile"),
                "--host-resolver-rules=MAP "
                    + OTHER_SITE
                    + " 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"));
    if (new UnixSystem().getUid() == 0) {
      flags.add("--no-sandbox"); // Chromium does not start as root with it.
    }
    var wanted =
        Map.of(
            "goog:chromeOptions",
                Map.of("binary", Tool.CHROMIUM.require().toString(), "args", flags),
            "goog:loggingPrefs", Map.of("browser", "SEVERE"));
    ProcessBuilder command = Child.command(Tool.CHROMEDRIVER.require().toString(), "--port=0");
    command.environment().put("HOME", home.toString());
    // Chromium makes a socket in the temporary folder, and a socket's path must be short.
    command.environment().remove("TMPDIR");
    var browser = new Browser(Child.start(command));
    try {
      JsonElement made = browser.post("", Map.of("capabilities", Map.of("alwaysMatch", wanted)));
      browser.session += "/" + made.getAsJsonObject().get("sessionId").getAsString();
      browser.emulate(WIDE, "light", "none");
      return browser;
    } catch (IOException e) {
      browser.driver.close();
      throw e;
    }
  }

  /** Loads a page anew, even if only its fragment differs from the last one's. */
  void open(String url) throws IOException, InterruptedException {
    post("/url", Map.of("url", "about:blank"));
    post("/url", Map.of("url", url));
  }

  String url() throws IOException, InterruptedException {
    return run("return location.href").getAsString();
  }

  /** Returns the visible text of all that a CSS selector finds, with plain spaces. */
  String text(String selector) throws IOException, InterruptedException {
    String script =
        "return [...document.querySelectorAll(arguments[0])].map(it => it.innerText).join('\\n')";
    return run(script, selector).getAsString().replaceAll("[\u00a0\t]", " ");
  }

  void await(String selector, String... texts) {
    eventually().untilAsserted(() -> assertThat(text(selector)).contains(texts));
  }

  /**
   * Waits for the element of a CSS selector or an XPath, and clicks its middle as a mouse would.
   */
  void click(String selector) {
    act(selector, "/click", Map.of());
  }

  /** Types a text, and then Enter. */
  void type(String selector, String text) {
    act(selector, "/value", Map.of("text", text + ENTER));
  }

  /** Runs the body of a function in the page, and waits for a promise that it returns. */
  JsonElement run(String script, Object... arguments) throws IOException, InterruptedException {
    return post("/execute/sync", Map.of("script", script, "args", arguments));
  }

  /**
   * Returns the errors since the last call, such as a script's or the policy's, but no request's.
   */
  List<String> errors() throws IOException, InterruptedException {
    return post("/se/log", Map.of("type", "browser")).getAsJsonArray().asList().stream()
        .map(entry -> entry.getAsJsonObject().get("message").getAsString())
        .filter(message -> !message.contains("Failed to load resource"))
        .toList();
  }

  /**
   * Asserts that the view fits a narrow window. With {@code -Dpage.shots} it also saves pictures of
   * it, for a person to look at: light, dark, narrow and without colour.
   */
  void review(String name) throws IOException, InterruptedException {
    emulate(NARROW, "light", "none");
    eventually()
        .untilAsserted(
            () ->
                assertThat(run("return document.documentElement.scrollWidth").getAsInt())
                    .isEqualTo(NARROW));
    if (TAKES_PICTURES) {
      shoot(name + "-narrow");
      emulate(WIDE, "dark", "none");
      shoot(name + "-dark");
      emulate(WIDE, "light", "achromatopsia");
      shoot(name + "-grey");
      emulate(WIDE, "light", "none");
      shoot(name);
    }
    emulate(WIDE, "light", "none");
  }

  private void shoot(String name) throws IOException, InterruptedException {
    run("return new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
    JsonObject clip =
        run("const it = document.body; return {x: 0, y: 0, scale: 1, width: it.offsetWidth, height: Math.min(1500, Math.max(300, it.offsetHeight))}")
            .getAsJsonObject();
    JsonElement shot = devTools("Page.captureScreenshot", Map.of("clip", clip));
    byte[] png = Base64.getDecoder().decode(shot.getAsJsonObject().get("data").getAsString());
    Files.write(Files.createDirectories(SHOTS).resolve(name + ".png"), png);
  }

  private void emulate(int width, String scheme, String deficiency)
      throws IOException, InterruptedException {
    devTools(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 1500, "deviceScaleFactor", 1, "mobile", false));
    devTools(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
    devTools("Emulation.setEmulatedVisionDeficiency", Map.of("type", deficiency));
  }

  private JsonElement devTools(String command, Map<String, ?> parameters)
      throws IOException, InterruptedException {
    return post("/goog/cdp/execute", Map.of("cmd", command, "params", parameters));
  }

  private void act(String selector, String action, Map<String, ?> parameters) {
    String using = selector.startsWith("//") ? "xpath" : "css selector";
    eventually()
        .alias(selector)
        .untilAsserted(
            () -> {
              JsonElement found = post("/element", Map.of("using", using, "value", selector));
              String id = found.getAsJsonObject().asMap().values().iterator().next().getAsString();
              post("/element/" + id + action, parameters);
            });
  }

  private JsonElement post(String path, Map<String, ?> body)
      throws IOException, InterruptedException {
    return send("POST", path, new Gson().toJson(body));
  }

  private JsonElement send(String method, String path, String body)
      throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(session + path))
            .method(method, BodyPublishers.ofString(body))
            .timeout(Duration.ofMinutes(3))
            .build();
    var response = http.send(request, BodyHandlers.ofString());
    if (response.statusCode() != 200) {
      throw new IOException(path + ": " + response.body());
    }
    return JsonParser.parseString(response.body()).getAsJsonObject().get("value");
  }

  @Override
  public void close() throws IOException, InterruptedException {
    try (driver) {
      send("DELETE", "", "");
    }
  }
}
