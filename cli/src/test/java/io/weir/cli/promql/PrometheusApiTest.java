package io.weir.cli.promql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.weir.cli.Run;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a real Prometheus cannot be made to answer, as a gateway or a store before it may. */
class PrometheusApiTest {
  private static final String RESULT = "{'status':'success','data':{'result':[%s]}}";
  private static final String TIME = RESULT.formatted("{'metric':{},'value':[1000,'1000']}");

  private final List<String> requests = new CopyOnWriteArrayList<>();
  private HttpServer server;
  private volatile int status = 200;
  private volatile UnaryOperator<String> answers = form -> RESULT.formatted("");

  @BeforeEach
  void serve() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", this::answer);
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @ParameterizedTest
  @CsvSource({
    "9090, http://127.0.0.1:9090",
    "query, http://query",
    "http://graph/, http://graph",
    "https://mimir/prometheus/, https://mimir/prometheus",
    "prom:9090/a/graph?g0.expr=up{job=\"a b\"}&g0.tab=1, http://prom:9090/a",
    "http://prom:9090/query#x, http://prom:9090",
    "http://prom/workspaces/7/api/v1/query, http://prom/workspaces/7",
    "http://k:8001/api/v1/namespaces/m/services/p:9090/proxy/, http://k:8001/api/v1/namespaces/m/services/p:9090/proxy"
  })
  void urlIsTakenAsPeopleCopyIt(String typed, String base) {
    assertThat(PrometheusApi.base(typed)).isEqualTo(base);
  }

  @ParameterizedTest
  @CsvSource({
    "--at=03:15, --at and --selector need --prometheus",
    "--selector=job=weir, --at and --selector need --prometheus",
    "--prometheus=9090 9464, takes the place of other URLs",
    "--prometheus=9090 --at=soon, is not a time",
    "--prometheus=9090 --ca-file=ca.pem, needs a URL that starts with https://",
    "--prometheus=http://me:s3cret?@prom, Give a token with --token-file"
  })
  void wrongUsageIsExplained(String words, String message) {
    Run run = Run.weir(("top " + words).split(" ", -1));

    assertThat(run.code()).isEqualTo(2);
    assertThat(run.err()).contains(message).doesNotContain("s3cret");
  }

  @Test
  void queriesGoUnderThePrefixWithTheTokenAndByTheServersClock(@TempDir Path folder)
      throws IOException {
    doctor("--token-file", Files.writeString(folder.resolve("token"), "s3cret\n").toString());

    assertThat(requests).allMatch(it -> it.startsWith("/prefix/api/v1/query Bearer s3cret "));
    assertThat(requests.get(1)).contains("dedup=false&partial_response=false&time=995.000&");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "200|{'data':{'result':[]},'warnings':['no store']}|its answer may lack series: no store",
        "422|{'status':'error','error':'too many \\u001b'}|it refused a query: too many",
        "200|{'data':{'result':[|the answer was cut short",
        "200|{'message':'hello'}|the answer is not that of a Prometheus",
        "200|[1]|the answer is not that of a Prometheus",
        "502|{'message':'no upstream'}|HTTP 502",
        "401|{}|HTTP 401; give its token with --token-file",
        "404|{}|HTTP 404; give the URL under which /api/v1/query lies"
      })
  void answerThatIsNotWholeIsNoAllClear(int code, String body, String message) {
    status = code;
    answers = form -> body;

    assertThat(doctor()).contains("UNREACHABLE", message).doesNotContain("\u001b");
  }

  @Test
  void fleetPastTheLimitIsRefusedBeforeItsLinksAreAskedFor() {
    String agent = "{'metric':{'__name__':'agent_tx_bytes_total'},'values':[[975,'0'],[990,'0']]}";
    String links = "{'metric':{},'value':[995,'640000']}";
    answers =
        form ->
            RESULT.formatted(form.contains("count") ? links : form.contains("_tx_") ? agent : "");

    assertThat(doctor()).contains("640002 agents and links, and the limit is 150000", "--selector");
    assertThat(requests).hasSize(4);
  }

  private String doctor(String... options) {
    String url = "--prometheus=" + server.getAddress().getPort() + "/prefix/";
    Run run = Run.weir(("doctor " + url + " " + String.join(" ", options)).strip().split(" ", -1));
    assertThat(run.code()).as(run.toString()).isEqualTo(3);
    return run.out();
  }

  private void answer(HttpExchange exchange) throws IOException {
    try (exchange) {
      String form =
          URLDecoder.decode(new String(exchange.getRequestBody().readAllBytes(), UTF_8), UTF_8);
      String login = exchange.getRequestHeaders().getFirst("Authorization");
      requests.add(exchange.getRequestURI() + " " + login + " " + form);
      boolean asksTime = form.contains("time()");
      exchange.getResponseHeaders().add("Content-Type", "application/json");
      exchange.sendResponseHeaders(asksTime ? 200 : status, 0);
      String json = (asksTime ? TIME : answers.apply(form)).replace('\'', '"');
      exchange.getResponseBody().write(json.getBytes(UTF_8));
    }
  }
}
