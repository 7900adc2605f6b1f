package io.weir.cli.top;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.cli.Run;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WebViewTest {
  @ParameterizedTest
  @CsvSource({
    "--web --once, either --web or --once",
    "--port 9464, give only its number",
    "--web --port 70000, from 0 to 65535",
    "--web ./no-such-history, no-such-history",
    "--web --token-file /dev/null, is not a regular file"
  })
  void mistakeIsToldBeforeAnythingIsServed(String arguments, String words) {
    Run run = Run.weir(("top " + arguments).split(" ", -1));

    assertThat(run.code()).isNotZero();
    assertThat(run.err()).contains(words);
  }

  @Test
  void portThatIsTakenIsTold() throws IOException {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String port = String.valueOf(taken.getLocalPort());

      assertThat(Run.weir("top", "--web", "--port", port, port).err())
          .contains("Cannot listen on port " + port, "Give another --port");
    }
  }
}
