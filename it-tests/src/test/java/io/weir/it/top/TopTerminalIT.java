package io.weir.it.top;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import io.weir.testing.Child;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs top in a tmux server of the test's own, and reads the screen. */
class TopTerminalIT {
  // Afterwards it says how top ended, and whether the terminal's settings are as before.
  private static final String SCRIPT =
      """
      before=$(stty -g)
      echo "the shell's screen"
      "$1" top --interval 200ms "$2"
      echo "status $?"
      [ "$before" = "$(stty -g)" ] && echo restored
      exec sleep 300
      """;

  private final AtomicLong scrapes = new AtomicLong();
  private volatile int status = 200;
  private Path tmux;
  private HttpServer endpoint;

  @TempDir Path folder;

  @BeforeEach
  void start() throws Exception {
    tmux = Tool.TMUX.require();
    endpoint = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    endpoint.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(status, 0);
          exchange.getResponseBody().write(answer(scrapes.incrementAndGet()).getBytes(UTF_8));
          exchange.close();
        });
    endpoint.start();
    String script = Files.writeString(folder.resolve("script"), SCRIPT).toString();
    String weir = Weir.home().resolve("bin/weir").toString();
    String port = String.valueOf(endpoint.getAddress().getPort());
    tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", script, weir, port);
    awaitScreen("(?m)^rank-30 .*\u2587 +[1-9].*B/s");
  }

  @AfterEach
  void stop() throws Exception {
    if (endpoint != null) {
      endpoint.stop(0);
      tmux("kill-server");
    }
  }

  @Test
  void survivesScrollingResizingALostEndpointAndAReset() throws Exception {
    assertThat(screen().lines()).hasSize(24).last().asString().endsWith("rows 1-20 of 31");

    tmux("send-keys", "Down", "Down");
    awaitScreen("rows 3-22 of 31");
    tmux("send-keys", "End");
    awaitScreen("(?m)^\\\\u001b\\[2J.*\n.*rows 12-31 of 31");

    tmux("resize-window", "-x", "5", "-y", "2");
    awaitScreen("^weir *\nNo ta\\s*$");
    tmux("resize-window", "-x", "120", "-y", "40");
    awaitScreen("LOSS +MOVED\nrank-30 ");

    status = 503;
    awaitScreen("No data for \\d+ s: HTTP 503\n.*\nrank-30 ");
    scrapes.set(0);
    status = 200;
    assertThat(awaitScreen("31 agents")).doesNotContain("No data").doesNotContainPattern(" -\\d");

    tmux("send-keys", "q");
    // Above this, tmux shows what the narrow window pushed into its history.
    awaitScreen("the shell's screen\nstatus 0\nrestored\\s*$");
  }

  @Test
  void controlCQuits() throws Exception {
    tmux("send-keys", "C-c");

    awaitScreen("^the shell's screen\nstatus 0\nrestored\\s*$");
  }

  @Test
  void terminationGivesTheTerminalBack() throws Exception {
    long shell = Long.parseLong(tmux("display-message", "-p", "#{pane_pid}").strip());

    ProcessHandle.of(shell).orElseThrow().children().forEach(ProcessHandle::destroy);

    awaitScreen("^the shell's screen\nstatus 143\nrestored\\s*$");
    assertThat(tmux("display-message", "-p", "#{cursor_flag}")).isEqualTo("1\n");
  }

  private static String answer(long scrape) {
    var text = new StringBuilder("agent_tx_bytes_total{agent_name=\"\033[2J\"} 0\n");
    for (int rank = 1; rank <= 30; rank++) {
      text.append("agent_tx_bytes_total{agent_name=\"rank-" + rank + "\"} ");
      text.append(1_000_000 * scrape * rank).append('\n');
    }
    return text.toString();
  }

  private String awaitScreen(String regex) {
    var seen = new String[1];
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () -> {
              seen[0] = screen();
              assertThat(seen[0]).containsPattern(regex);
            });
    return seen[0];
  }

  private String screen() throws Exception {
    return tmux("capture-pane", "-p");
  }

  private String tmux(String... arguments) throws Exception {
    // A relative socket, because the path of one is limited to about 100 bytes.
    ProcessBuilder command = Weir.command(tmux, "-u", "-f", "/dev/null", "-S", "./socket");
    command.command().addAll(List.of(arguments));
    command.environment().keySet().removeIf(name -> name.matches("TMUX|LC_.*"));
    command.environment().put("LANG", "C.UTF-8");
    try (Child client = Child.start(command.directory(folder.toFile()))) {
      assertThat(client.awaitExit()).as("%s", client).isZero();
      return client.out();
    }
  }
}
