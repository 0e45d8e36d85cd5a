// A small NestJS service. Its login takes a JSON body and returns a JWT, as Nest's own guide does.
import "reflect-metadata";
import { randomUUID } from "node:crypto";
import * as nest from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { JwtService } from "@nestjs/jwt";
import { FileInterceptor } from "@nestjs/platform-express";
import * as swagger from "@nestjs/swagger";

const [port, user, password] = process.argv.slice(2);
const files = new Map();
let jwt = new JwtService({ secret: randomUUID() });

/** Applies what TypeScript would compile a method's decorators to. `parameters` contains `[decorator, type]` pairs. */
function decorate(controller, method, decorators, parameters = []) {
  const { prototype } = controller;
  const types = parameters.map(([, type]) => type);
  Reflect.defineMetadata("design:paramtypes", types, prototype, method);
  for (const [index, [decorator]] of parameters.entries()) decorator(prototype, method, index);
  Reflect.decorate(decorators, prototype, method, Object.getOwnPropertyDescriptor(prototype, method));
}

class SignInDto {}
for (const field of ["email", "password"]) swagger.ApiProperty({ type: String })(SignInDto.prototype, field);

class AuthController {
  signIn(body) {
    if (body.email !== user || body.password !== password) throw new nest.UnauthorizedException();
    return { access_token: jwt.sign({ sub: user }, { expiresIn: "1h" }) };
  }
}
decorate(AuthController, "signIn", [nest.Post("login"), nest.HttpCode(200)], [[nest.Body(), SignInDto]]);
nest.Controller("auth")(AuthController);

const guard = {
  async canActivate(context) {
    const token = context
      .switchToHttp()
      .getRequest()
      .headers.authorization?.replace(/^Bearer /, "");
    return jwt.verifyAsync(token).catch(() => Promise.reject(new nest.UnauthorizedException()));
  },
};

class FilesController {
  upload({ originalname, buffer, mimetype }) {
    files.set(originalname, buffer);
    return { name: originalname, type: mimetype, count: files.size };
  }

  download(name) {
    return new nest.StreamableFile(files.get(name));
  }
}
const BYTES = { type: "string", format: "binary" };
const uploadDecorators = [
  nest.Post(),
  nest.UseInterceptors(FileInterceptor("file")),
  swagger.ApiConsumes("multipart/form-data"),
  swagger.ApiBody({ schema: { type: "object", properties: { file: BYTES } } }),
];
decorate(FilesController, "upload", uploadDecorators, [[nest.UploadedFile(), Object]]);
decorate(FilesController, "download", [nest.Get(":name")], [[nest.Param("name"), String]]);
Reflect.decorate([nest.Controller("files"), nest.UseGuards(guard), swagger.ApiBearerAuth()], FilesController);

class AppModule {}
nest.Module({ controllers: [AuthController, FilesController] })(AppModule);

const app = await NestFactory.create(AppModule, { logger: ["error"] });
const config = new swagger.DocumentBuilder().setTitle("Shop").addBearerAuth().build();
swagger.SwaggerModule.setup("api", app, () => swagger.SwaggerModule.createDocument(app, config));
app.use("/expire", (_request, response) => {
  jwt = new JwtService({ secret: randomUUID() });
  response.end();
});
await app.listen(Number(port), "127.0.0.1");
