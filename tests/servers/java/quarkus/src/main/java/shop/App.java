package shop;

import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.QueryParam;

@Path("/")
public class App {
  @GET
  public String quick() throws InterruptedException {
    Thread.sleep(50);
    return "ok";
  }

  @GET
  @Path("slow")
  public String slow(@QueryParam("seconds") @DefaultValue("3") int seconds) throws InterruptedException {
    Thread.sleep(seconds * 1000);
    return "ok";
  }
}
